// The steps of a job, in words that belong to no tool. `tools.cjs` turns them into each tool's own.
//
// An element is { role, name }, { text } or { label }, with `nth`. Its words must have been in the task, or in a reply.

const step =
  (kind, ...names) =>
  (...values) => ({ kind, ...Object.fromEntries(names.map((name, at) => [name, values[at]])) });
const named = (role) => (name, nth) => ({ role, name, nth });

module.exports = {
  go: step('go', 'path'),
  click: step('click', 'el', 'how'),
  // A click that sends, saves or deletes.
  press: (el) => ({ kind: 'click', el, how: 'force' }),
  fill: step('fill', 'el', 'value'),
  check: step('check', 'el'),
  select: step('select', 'el', 'value'),
  upload: step('upload', 'el'),
  key: step('key', 'key'),
  keys: step('keys', 'value'),
  drag: step('drag', 'el', 'to'),
  wait: step('wait', 'text'),
  pause: step('pause', 'ms'),
  // These give the job's answer.
  outcome: step('outcome'),
  read: step('read'),
  table: step('table'),
  evaluate: step('evaluate', 'code'),
  // A tool's own code or commands. As a function it gets the replies so far, and begins a new call.
  raw: step('raw', 'own'),
  // Where the tools need different steps. `rivals` stands for both.
  by: step('by', 'ways'),
  look: step('look', 'withText'),
  text: (text, nth) => ({ text, nth }),
  label: (label, nth) => ({ label, nth }),
  ...Object.fromEntries(
    ['button', 'link', 'textbox', 'combobox', 'checkbox', 'option', 'menuitem', 'listbox'].map((role) => [
      role,
      named(role),
    ]),
  ),
};
