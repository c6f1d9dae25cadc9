const {
  button,
  by,
  click,
  drag,
  evaluate,
  fill,
  go,
  key,
  keys,
  menuitem,
  pause,
  raw,
  read,
  text,
  textbox,
  wait,
} = require('../steps.cjs');

const open = (name) => click(text(name), 'double');
const CELL = 'def half(n):\n    return n / 0\nhalf(4)';
// CodeMirror draws only the lines in view, so a rival has to know where it keeps its model.
const VIEW = "[...document.querySelectorAll('.cm-content')].find(e=>e.checkVisibility()).cmTile.view";
const settle = by({ rivals: [pause(700)] });

exports.login = [go('api')];
exports.jobs = [
  {
    task: 'In work.ipynb, run a cell that divides by zero, save it, and give the traceback',
    steps: [
      go('lab'),
      wait('work.ipynb'),
      open('work.ipynb'),
      pause(5000),
      by({ abb: [fill(textbox(), CELL)], rivals: [click(textbox()), keys(CELL)] }),
      key('Shift+Enter'),
      wait('by zero'),
      key('Control+s'),
      read(),
    ],
    shows: /ZeroDivisionError/,
    done: (truth) => truth.file('files/work.ipynb').includes('"ename": "ZeroDivisionError"'),
  },
  {
    task: 'Give line 250 of long.py',
    steps: [
      open('long.py'),
      pause(2000),
      by({
        abb: [raw("return (await abb.read({role:'textbox'})).text.split('\\n')[249]")],
        rivals: [evaluate(`${VIEW}.state.doc.line(250).text`)],
      }),
    ],
    shows: /value_250 = 62500/,
  },
  {
    task: 'Set its value to 0, and save',
    steps: [
      by({
        abb: [raw("await abb.type({role:'textbox',replace:'_250 = 62500',value:'_250 = 0'})")],
        rivals: [
          evaluate(
            `(v=>{const{from,to}=v.state.doc.line(250);v.dispatch({changes:{from,to,insert:'value_250 = 0'}})})(${VIEW})`,
          ),
        ],
      }),
      key('Control+s'),
    ],
    done: (truth) => truth.file('files/long.py').includes('value_250 = 0\n'),
  },
  {
    task: 'Rename draft.txt to final.txt',
    steps: [click(text('draft.txt'), 'right'), settle, click(menuitem('Rename')), settle, keys('final'), key('Enter')],
    done: (truth) => truth.file('files/final.txt').includes('To be renamed'),
  },
  {
    task: 'Drag old.txt into archive',
    steps: [drag(text('old.txt'), text('archive'))],
    done: (truth) => truth.file('files/archive/old.txt').includes('To be moved'),
  },
  {
    task: 'In a terminal, write 6 * 7 and an x to made.txt',
    steps: [
      click(button('New Launcher')),
      settle,
      click(button('Terminal')),
      pause(3000),
      keys('echo $((6 * 7))x | tee ~/made.txt'),
      key('Enter'),
    ],
    done: (truth) => truth.file('made.txt').includes('42x'),
  },
];
