// The tools that a page offers to agents through `document.modelContext`.

import { Refusal } from '../../base/dom.js';
import { watchInput } from '../../page/arrival.js';

/**
 * @typedef {{name: string, description: string, inputSchema?: unknown, window?: Window}} PageTool
 * @typedef {{getTools(): Promise<PageTool[]>, executeTool(tool: PageTool, input: unknown): Promise<unknown>}} ModelContext
 */

/** @returns {ModelContext | undefined} */
const modelContext = () => Reflect.get(document, 'modelContext');

/** Only this document's own: a frame may belong to a site that is not granted. */
async function ownTools() {
  const tools = (await modelContext()?.getTools()) ?? [];
  return tools.filter((tool) => (tool.window ?? window) === window);
}

/** The browser hands schemas and results over as JSON text. @param {unknown} value */
function parsed(value) {
  try {
    return typeof value === 'string' ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

export async function listTools() {
  const tools = (await ownTools()).map(({ name, description, inputSchema }) => ({
    name,
    description,
    inputSchema: parsed(inputSchema),
  }));
  return { supported: modelContext() !== undefined, tools };
}

/** @param {{name: string, args: object}} request */
export async function callTool({ name, args }) {
  const context = modelContext();
  if (!context) throw new Refusal('unsupported', 'This browser has no WebMCP. Start it with --enable-features=WebMCP.');
  const tools = await ownTools();
  const tool = tools.find((each) => each.name === name);
  if (!tool)
    throw new Refusal('invalid_request', `The page has no tool named ${JSON.stringify(name)}.`, {
      options: tools.map((each) => each.name),
    });
  watchInput();
  try {
    return parsed(await context.executeTool(tool, args));
  } catch (error) {
    throw new Refusal('eval_error', `The tool failed: ${error}`);
  }
}
