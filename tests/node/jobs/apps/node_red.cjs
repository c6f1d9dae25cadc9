const {
  button,
  by,
  check,
  checkbox,
  evaluate,
  fill,
  go,
  look,
  outcome,
  pause,
  press,
  raw,
  text,
  textbox,
  wait,
} = require('../steps.cjs');

const node = async (truth, type) => JSON.parse(await truth.api('flows')).find((each) => each.type === type);
const refAt = (replies, words) => /ref=(e\d+)/.exec(replies.slice(replies.lastIndexOf(words)))[1];
const deploy = [press(text('Deploy')), outcome()];

// No rival gives a drawing's shapes a ref, so they go by where the labels are.
const PLACES =
  "Object.fromEntries([...document.querySelectorAll('svg text')].map(e=>[e.textContent,(b=>[b.left,b.right,b.y+b.height/2].map(Math.round))(e.closest('g[id]')?.getBoundingClientRect()??{})]))";
const placeOf = (replies, name) =>
  [...replies.matchAll(new RegExp(`${name}\\W+(\\d+)\\W+(\\d+)\\W+(\\d+)`, 'g'))].at(-1).slice(1).map(Number);
const mouse = (gestures) => ({
  playwright: [
    raw((replies) =>
      gestures(replies)
        .map(([action, ...values]) => `await page.mouse.${action}(${values})`)
        .join(';'),
    ),
  ],
  agentBrowser: [
    raw((replies) =>
      gestures(replies)
        .flatMap(([action, ...values]) =>
          action === 'dblclick' ? [['move', ...values], ['down'], ['up'], ['down'], ['up']] : [[action, ...values]],
        )
        .map((words) => ['mouse', ...words.map(String)]),
    ),
  ],
});
const dragged = (from, to) => [
  ['move', ...from],
  ['down'],
  ['move', from[0] + 20, from[1] + 5],
  ['move', to[0] - 2, to[1]],
  ['move', ...to],
  ['up'],
];
const edit = (name) =>
  by({
    abb: [raw((replies) => `await abb.click({ref:'${refAt(replies, `${name} node`)}',clickCount:2})`)],
    ...mouse((replies) => [['dblclick', placeOf(replies, name)[0] + 60, placeOf(replies, name)[2]]]),
  });

exports.login = [go('flows')];
exports.jobs = [
  {
    task: 'Add a debug node, wire Start to Convert to it, and deploy',
    steps: [
      go(''),
      wait('Convert'),
      by({
        abb: [raw("await abb.drag({fromText:'debug',toX:750,toY:300})"), look(true)],
        playwright: [raw("await page.getByText('debug',{exact:true}).filter({visible:true}).first().hover()")],
        agentBrowser: [raw([['find', 'text', 'debug', 'hover', '--exact']])],
      }),
      by({
        playwright: [
          raw('await page.mouse.down();await page.mouse.move(750,300,{steps:9});await page.mouse.up()'),
          evaluate(PLACES),
        ],
        agentBrowser: [
          raw([['down'], ['move', '400', '300'], ['move', '750', '300'], ['up']].map((words) => ['mouse', ...words])),
          evaluate(PLACES),
        ],
      }),
      by({
        abb: [
          raw((replies) =>
            [
              ['Start right port', 'Convert left port'],
              ['Convert right port', 'debug 1 left port'],
            ]
              .map(([from, to]) => `await abb.drag({fromRef:'${refAt(replies, from)}',toRef:'${refAt(replies, to)}'})`)
              .join(';'),
          ),
        ],
        ...mouse((replies) => {
          const [start, convert, debug] = ['Start', 'Convert', 'debug 1'].map((name) => placeOf(replies, name));
          return [
            [start, convert],
            [convert, debug],
          ].flatMap(([from, to]) => dragged([from[1] - 5, from[2]], [to[0] + 5, to[2]]));
        }),
      }),
      ...deploy,
    ],
    shows: /Successfully deployed/,
    done: async (truth) =>
      (await node(truth, 'function')).wires[0].length === 1 && (await node(truth, 'inject')).wires[0].length === 1,
  },
  {
    task: "In Convert's long function, change 'before' to 'after', and deploy",
    steps: [
      edit('Convert'),
      pause(4000),
      by({
        abb: [raw("await abb.type({role:'textbox',name:'Editor',replace:`'before'`,value:`'after'`})")],
        rivals: [
          evaluate("monaco.editor.getModels().forEach(m=>m.setValue(m.getValue().replace(`'before'`,`'after'`)))"),
        ],
      }),
      press(button('Done')),
      by({ rivals: [pause(1000)] }),
      ...deploy,
    ],
    done: async (truth) => (await node(truth, 'function')).func.includes("'after'"),
  },
  {
    task: 'Call the debug node Result, let it write to the console too, and deploy',
    steps: [
      edit('debug 1'),
      by({ rivals: [pause(1000)] }),
      check(checkbox('system console')),
      fill(textbox('Name'), 'Result'),
      press(button('Done')),
      by({ rivals: [pause(1000)] }),
      ...deploy,
    ],
    done: async (truth) => (await node(truth, 'debug')).name === 'Result' && (await node(truth, 'debug')).console,
  },
  {
    task: 'Run the flow from Start',
    steps: [
      by({
        abb: [raw((replies) => `await abb.click({ref:'${refAt(replies, 'Start left node')}'})`)],
        ...mouse((replies) => [
          ['move', placeOf(replies, 'Start')[0] + 12, placeOf(replies, 'Start')[2]],
          ['down'],
          ['up'],
        ]),
      }),
      outcome(),
    ],
    shows: /Successfully injected/,
    done: (truth) => truth.file('server.log').includes('[debug:Result] after'),
  },
];
