// Each tool's shortest way to take several steps in one call: abb's script, Playwright MCP's code tool, and
// agent-browser's batch.

/** As a model would write it. */
const js = (value) =>
  JSON.stringify(value)
    .replace(/"(\w+)":/g, '$1:')
    .replace(/"((?:[^"'\\]|\\n)*)"/g, "'$1'");
const wordsOf = (el) => el.name ?? el.text ?? el.label;
const FILE_INPUT = 'input[type=file]';

/** With `filters`, the agent's code cuts a tree down to the roles and names of its controls. */
function filtered(tree, { withText }, { filters }) {
  const controls = String.raw`.match(/(link|button|\w+box|menu\w*)( ".*?")?/g)?.join('\n')`;
  return filters && !withText ? `(${tree})${controls}` : tree;
}

const abb = {
  step({ kind, el, ...step }, app) {
    const target = el && { ...(el.role ? { role: el.role, name: el.name } : { text: wordsOf(el) }), index: el.nth };
    const how = { force: { force: true }, double: { clickCount: 2 }, right: { button: 'right' } }[step.how];
    const call = (action, fields) => `await abb.${action}(${fields ? js(fields) : ''})`;
    return {
      go: () => call('navigate', { url: app.url + step.path }),
      click: () => call('click', { ...target, ...how }),
      fill: () => ({ field: { ...target, value: step.value } }),
      check: () => ({ field: { ...target, value: true } }),
      select: () => call('select', { ...target, value: step.value }),
      upload: () => call('upload', { ...target, files: [app.invoice] }),
      key: () => call('key', { key: step.key }),
      keys: () => call('type', { value: step.value, at: 'caret' }),
      drag: () => call('drag', { fromText: wordsOf(el), toText: wordsOf(step.to) }),
      wait: () => call('wait', { text: step.text }),
      pause: () => `await sleep(${step.ms})`,
      outcome: () => ({ outcome: true }),
      read: () => `return (${call('read')}).text`,
      table: () => `return (${call('read', { selector: 'main table,[role=grid]' })}).text`,
      look: () => `return ${filtered(`(${call('snapshot')}).snapshot`, step, app)}`,
    }[kind]();
  },
  call(steps) {
    const lines = [];
    steps.forEach((step, at) => {
      if (step.field && !steps[at + 1]?.field) {
        const fields = steps
          .slice(steps.findLastIndex((each, nth) => nth < at && !each.field) + 1, at + 1)
          .map((each) => each.field);
        lines.push(`await abb.fill(${js(fields.length > 1 ? { fields } : fields[0])})`);
      } else if (step.outcome) lines.push(`return (${lines.pop()}).messages`);
      else if (!step.field) lines.push(step);
    });
    return ['browser_script', { code: lines.join(';') }];
  },
};

const MAIN = "page.locator('body,main,[role=main]').last()";
const TREE = "page.locator('body').ariaSnapshot()";

const playwright = {
  step({ kind, el, ...step }, app) {
    const find = ({ role, name, text, label, nth }) =>
      (role
        ? `page.getByRole(${js(role)}${name ? `,${js({ name })}` : ''})`
        : text
          ? `page.getByText(${js(text)}).filter({visible:true})`
          : `page.getByLabel(${js(label)})`) + (nth ? `.nth(${nth})` : '.first()');
    const act = (method, ...values) => `await ${find(el)}.${method}(${values.map(js)})`;
    const settled = 'await page.waitForTimeout(700);return ';
    return {
      go: () => `await page.goto(${js(app.url + step.path)})`,
      click: () =>
        step.how === 'right' ? act('click', { button: 'right' }) : act(step.how === 'double' ? 'dblclick' : 'click'),
      fill: () => act('fill', step.value),
      check: () => act('check'),
      select: () => act('selectOption', step.value),
      upload: () => `await page.setInputFiles(${js(FILE_INPUT)},${js(app.invoice)})`,
      key: () => `await page.keyboard.press(${js(step.key)})`,
      keys: () => `await page.keyboard.insertText(${js(step.value)})`,
      drag: () => `await ${find(el)}.dragTo(${find(step.to)},{steps:9})`,
      wait: () => `await ${find({ text: step.text })}.waitFor()`,
      pause: () => `await page.waitForTimeout(${step.ms})`,
      outcome: () => `${settled}${MAIN}.innerText()`,
      read: () => `${settled}${MAIN}.innerText()`,
      table: () => `return page.innerText('main table,[role=grid]')`,
      evaluate: () => `return page.evaluate(()=>${step.code})`,
      look: () => `${settled}${filtered(`await ${TREE}`, step, app)}`,
    }[kind]();
  },
  call: (steps) => [
    'browser_run_code_unsafe',
    { code: `async page=>{${steps.join(';').replace(/return (?=page.evaluate.*;(await|return) page)/, 'await ')}}` },
  ],
};

const agentBrowser = {
  // `find` can only click, fill and check. The rest takes a ref from the latest snapshot.
  needsRef: ({ kind, how, el }) =>
    ['select', 'drag'].includes(kind) || ['double', 'right'].includes(how) || el?.nth !== undefined,
  step({ kind, el, ...step }, app, snapshot) {
    const ref = (of) => {
      const fits = (line) =>
        line.toLowerCase().includes(wordsOf(of)?.toLowerCase() ?? '') &&
        line.includes(`- ${of.role ?? ''}`) &&
        line.includes('ref=');
      return `@${/ref=(e\d+)/.exec(snapshot.split('\n').filter(fits)[of.nth ?? 0])?.[1]}`;
    };
    const act = (action, ...values) =>
      this.needsRef({ kind, el, ...step })
        ? [action, ref(el), ...values]
        : [
            'find',
            el.role ? 'role' : el.text ? 'text' : 'label',
            el.role ?? wordsOf(el),
            action,
            ...values,
            ...(el.name ? ['--name', el.name] : []),
          ];
    const settle = ['wait', '700'];
    return {
      go: () => [['open', app.url + step.path]],
      click: () =>
        step.how === 'right'
          ? [act('hover'), ['mouse', 'down', 'right'], ['mouse', 'up', 'right']]
          : [act(step.how === 'double' ? 'dblclick' : 'click')],
      fill: () => [act('fill', step.value)],
      check: () => [act('check')],
      select: () => [act('select', ...[step.value].flat())],
      upload: () => [['upload', FILE_INPUT, app.invoice]],
      key: () => [['press', step.key]],
      keys: () => [['keyboard', 'inserttext', step.value]],
      drag: () => [act('drag', ref(step.to))],
      wait: () => [['wait', '--text', step.text]],
      pause: () => [['wait', String(step.ms)]],
      outcome: () => [settle, ['get', 'text', 'body']],
      read: () => [settle, ['get', 'text', 'body']],
      table: () => [['get', 'text', 'main table,[role=grid]']],
      evaluate: () => [['eval', step.code]],
      look: () => [settle, ['snapshot', ...(step.withText ? [] : ['-i'])]],
    }[kind]();
  },
  call: (steps) => ['agent_browser_batch', { commands: steps.flat(), bail: true }],
};

module.exports = { tools: { abb, playwright, agentBrowser }, wordsOf };
