const {
  button,
  by,
  click,
  combobox,
  drag,
  evaluate,
  fill,
  go,
  key,
  label,
  outcome,
  pause,
  press,
  raw,
  select,
  text,
  textbox,
  upload,
  wait,
} = require('../steps.cjs');

const api = (truth, path) => truth.api(`api/v1/repos/tester/garden/${path}`);
const issue = go('tester/garden/issues/1');
const clickAside = by({
  playwright: [raw('await page.mouse.click(5,500)')],
  agentBrowser: [raw([['move', '5', '500'], ['down'], ['up']].map((words) => ['mouse', ...words]))],
});
// A menu that applies as it closes.
const choose = (menu, ...values) =>
  by({
    abb: [select(text(menu), values)],
    rivals: [click(text(menu)), pause(500), ...values.map((value) => click(text(value))), clickAside, pause(1000)],
  });

exports.login = [
  go('user/login'),
  fill(label('Username'), 'tester'),
  fill(label('Password'), 'only-for-tests'),
  key('Enter'),
  pause(1500),
];
exports.jobs = [
  {
    task: 'Label issue 1 as bug and idea',
    steps: [issue, choose('Labels', 'bug', 'idea')],
    done: async (truth) => /bug.*idea/.test(await api(truth, 'issues/1/labels')),
  },
  {
    task: 'Make it due on 2031-03-09',
    steps: [
      by({
        abb: [fill(textbox('yyyy-mm-dd'), '2031-03-09')],
        playwright: [raw("await page.fill('[type=date]','2031-03-09')")],
        agentBrowser: [raw([['focus', '[type=date]'], ...[...'03092031'].map((digit) => ['press', digit])])],
      }),
      key('Enter'),
      by({ rivals: [pause(1000)] }),
    ],
    done: async (truth) => (await api(truth, 'issues/1')).includes('2031-03-09'),
  },
  {
    task: 'Add the comment "See the invoice." with invoice.pdf, and read that PDF from there',
    steps: [
      issue,
      upload(text('Drop files')),
      fill(textbox('Leave a comment'), 'See the invoice.'),
      press(button('Comment')),
      raw("return (await abb.read({from:(await abb.links({text:'invoice.pdf'})).links[0].href})).text"),
    ],
    readsPdf: true,
    shows: /42 euros/,
    done: async (truth) => /invoice\.pdf/.test(await api(truth, 'issues/1/comments')),
  },
  {
    task: 'Make a Basic Kanban project Spring, put Water the roses in it, and drag that to In Progress',
    steps: [
      go('tester/garden/projects/new'),
      fill(textbox('Title'), 'Spring'),
      by({
        abb: [fill(combobox(), 'Basic Kanban')],
        rivals: [click(combobox()), pause(500), click(text('Basic Kanban'))],
      }),
      press(button('Create Project')),
      by({ rivals: [pause(1000)] }),
      issue,
      by({
        abb: [raw("await abb.select({role:'combobox',text:'Projects',value:'Spring'})")],
        playwright: [click(text('Projects', 1)), pause(500), click(text('Spring')), clickAside, pause(1000)],
        agentBrowser: [
          raw([['click', 'xpath=//strong[.="Projects"]']]),
          pause(500),
          click(text('Spring')),
          clickAside,
          pause(1000),
        ],
      }),
      go('tester/garden/projects/1'),
      // The list that takes a card begins under the heading.
      by({
        abb: [drag(text('Water the roses'), text('In Progress'))],
        playwright: [
          raw(
            "await page.getByText('Water the roses').dragTo(page.getByText('In Progress'),{targetPosition:{x:20,y:70},force:true,steps:9})",
          ),
        ],
        agentBrowser: [
          raw([
            [
              'drag',
              'xpath=//a[.="Water the roses"]',
              'xpath=//*[normalize-space(text())="In Progress"]/following::div[contains(@class,"cards")]',
            ],
          ]),
        ],
      }),
    ],
    done: (truth) =>
      truth.sql(
        'data/gitea.db',
        'select title from project_board join project_issue on project_board.id = project_board_id',
      ) === 'In Progress',
  },
  {
    task: 'In plants.yaml, change plant_250: 1750 to 1, and commit it',
    steps: [
      go('tester/garden/_edit/main/plants.yaml'),
      wait('plant_'),
      by({
        abb: [raw("await abb.type({role:'textbox',name:'Editor',replace:'plant_250: 1750',value:'plant_250: 1'})")],
        rivals: [evaluate("(e=>e.setValue(e.getValue().replace('plant_250: 1750','plant_250: 1')))(codeEditors[0])")],
      }),
      press(button('Commit Changes')),
    ],
    done: async (truth) => (await api(truth, 'raw/plants.yaml')).includes('plant_250: 1\n'),
  },
  {
    task: 'Create the repository garden, or say why not',
    steps: [
      go('repo/create'),
      fill(textbox('Repository Name'), 'garden'),
      press(button('Create Repository')),
      outcome(),
    ],
    shows: /already used/,
  },
];
