const {
  button,
  by,
  check,
  checkbox,
  click,
  combobox,
  fill,
  go,
  key,
  link,
  menuitem,
  option,
  outcome,
  pause,
  press,
  raw,
  select,
  table,
  textbox,
  wait,
} = require('../steps.cjs');

const sql = (truth, query) => truth.sql('mlflow.db', query);
const state = (value) =>
  by({ abb: [select(combobox('State'), value)], rivals: [click(combobox('State')), pause(500), click(option(value))] });
// The first key closes its suggestions.
const search = (filter) => [fill(combobox('metrics.rmse'), filter), key('Escape'), key('Enter')];

exports.login = [go('health')];
exports.jobs = [
  {
    task: 'List the runs, such as trial-01',
    steps: [go('#/experiments/1/runs'), wait('trial-01'), table()],
    shows: /trial-12[^]*trial-01/,
  },
  {
    task: 'Delete the two latest runs',
    steps: [
      by({
        abb: [check(checkbox('row selection', 0)), check(checkbox('row selection', 1))],
        rivals: [click(checkbox('row selection', 0)), click(checkbox('row selection', 1))],
      }),
      by({ rivals: [pause(500)] }),
      press(button('Delete')),
      press(button('Delete selected')),
    ],
    done: (truth) =>
      sql(truth, "select name from runs where lifecycle_stage = 'deleted' order by 1") === 'trial-11 trial-12',
  },
  {
    task: 'List the Deleted runs, such as trial-12',
    steps: [by({ rivals: [pause(1000)] }), state('Deleted'), wait('trial-12'), table()],
    shows: /trial-12[^]*trial-11/,
  },
  {
    task: 'Among the Active runs, search for "nonsense <", and say why it fails',
    steps: [
      state('Active'),
      ...search('nonsense <').slice(0, 2),
      by({ abb: [raw("return (await abb.key({key:'Enter'})).failedRequests")], rivals: [key('Enter'), outcome()] }),
    ],
    shows: /400|invalid|error/i,
  },
  {
    task: 'Find the run (a trial-) with metrics.loss < 1, and rename it to best',
    steps: [
      ...search('metrics.loss < 1'),
      pause(1500),
      click(link('trial-')),
      pause(1500),
      click(button('Open header dropdown menu')),
      by({ rivals: [pause(500)] }),
      click(menuitem('Rename')),
      fill(textbox('New run name'), 'best'),
      press(button('Save')),
    ],
    done: (truth) => sql(truth, 'select name from runs join metrics using (run_uuid) where value < 1') === 'best',
  },
];
