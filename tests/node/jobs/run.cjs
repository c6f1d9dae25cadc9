// Does one application's jobs with one tool by MCP, and prints a line of JSON for each.
// A call takes every step whose words are known. At the first that are not, it ends with a look at the page.
const { execFileSync } = require('node:child_process');
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');
const { encode } = require('gpt-tokenizer/cjs/encoding/o200k_base');
const { look } = require('./steps.cjs');
const { tools, wordsOf } = require('./tools.cjs');

const { tool: toolName, server, ...app } = JSON.parse(process.argv[2]);
const tool = tools[toolName];
const client = new Client({ name: 'bench', version: '1' });
const SQL =
  'import json, sqlite3, sys; print(json.dumps(sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchall()))';
const authorization = `Basic ${btoa('tester:only-for-tests')}`;

/** The application's own state, past the tool. */
const truth = {
  sql: (database, query) =>
    JSON.parse(execFileSync(app.python, ['-c', SQL, join(app.folder, database), query])).join(' '),
  api: (path) => fetch(app.url + path, { headers: { authorization } }).then((reply) => reply.text()),
  file: (name) => readFileSync(join(app.folder, name), 'utf8'),
};

let replies = '';
/** Its refs hold until the next step. */
let snapshot = '';

async function call(steps, cost) {
  const [name, fields] = tool.call(
    steps.map((step) => (step.kind === 'raw' ? step.own : tool.step(step, app, snapshot))),
  );
  const { content, isError } = await client.callTool({ name, arguments: fields }, undefined, { timeout: 120000 });
  const reply = content.map((part) => part.text).join('\n');
  if (process.env.JOBS_LOG) console.error(`>>> ${JSON.stringify(fields)}\n${reply}`);
  replies += `\n${reply}`;
  snapshot = steps.at(-1).kind === 'look' ? reply.replaceAll('\\n', '\n') : '';
  cost.calls++;
  cost.sent += encode(name + JSON.stringify(fields)).length;
  cost.received += encode(reply).length;
  if (isError) throw new Error(reply.slice(0, 300));
}

function ownSteps(step) {
  if (step.kind !== 'by') return [step];
  return (step.ways[toolName] ?? (toolName === 'abb' ? [] : step.ways.rivals)).flatMap(ownSteps);
}

async function run({ task, steps, readsPdf }, cost) {
  if (readsPdf && toolName !== 'abb') throw new Error("It has no tool that gives a PDF's text.");
  let pending = [];
  const flush = async (...last) => {
    const all = [...pending, ...last];
    pending = [];
    if (all.length) await call(all, cost);
  };
  for (const step of steps.flatMap(ownSteps)) {
    const elements = [step.el, step.to].filter(Boolean);
    const words = [...elements.map(wordsOf), step.text].filter(Boolean);
    const isKnown = () =>
      words.every((word) => `${task}${replies}`.replaceAll('\\', '').toLowerCase().includes(word.toLowerCase()));
    const lacksRef = () =>
      tool.needsRef?.(step) && (!snapshot || pending.some(({ kind }) => ['go', 'click', 'key'].includes(kind)));
    if (!isKnown() || lacksRef()) await flush(look(elements.some((el) => el.text)));
    if (!isKnown()) await flush(look(true));
    if (!isKnown()) throw new Error(`No reply has shown ${words}.`);
    if (typeof step.own === 'function') await flush();
    pending.push(typeof step.own === 'function' ? { ...step, own: step.own(replies, app) } : step);
    if (step.kind === 'look') await flush();
  }
  await flush();
}

async function main() {
  await client.connect(
    new StdioClientTransport({ ...server, env: { ...process.env, ...server.env }, stderr: 'ignore' }),
  );
  const { login, jobs } = require(`./apps/${app.name}.cjs`);
  // The person is logged in already, so this is not counted, and shows the agent nothing.
  await call(login.flatMap(ownSteps), {});
  replies = '';
  for (const job of jobs) {
    const [cost, before] = [{ calls: 0, sent: 0, received: 0 }, replies.length];
    let failure = await run(job, cost).catch((error) => error.message);
    if (!failure && job.shows && !job.shows.test(replies.slice(before))) failure = `No reply has ${job.shows}.`;
    // A server may write a moment after it has answered.
    const isDone = async () => !job.done || job.done(truth);
    for (let tries = 0; !failure && !(await isDone().catch(() => false)); await sleep(200))
      if (++tries > 25) failure = 'It did not happen.';
    console.log(JSON.stringify({ task: job.task, ...cost, failure }));
  }
  await client.close();
}

main();
