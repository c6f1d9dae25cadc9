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
  keys,
  label,
  link,
  listbox,
  option,
  outcome,
  pause,
  press,
  raw,
  select,
  table,
  textbox,
  upload,
} = require('../steps.cjs');

const sql = (truth, query) => truth.sql('shop.sqlite3', query);
const paid = (truth) => sql(truth, "select number from shop_order where status = 'paid' order by 1");
const orders = go('admin/shop/order/');
const save = press(button('Save'));

exports.login = [
  go('admin/'),
  fill(label('Username'), 'tester'),
  fill(label('Password'), 'only-for-tests'),
  key('Enter'),
  pause(1500),
];
exports.jobs = [
  {
    task: 'Add order SO-900 for Oak Works, due 2031-03-09, total 42, tagged export and rush, with its invoice',
    steps: [
      go('admin/shop/order/add/'),
      fill(label('Number'), 'SO-900'),
      fill(label('Due'), '2031-03-09'),
      fill(label('Total'), '42'),
      select(listbox('Available tags'), ['export', 'rush']),
      click(button('Choose selected tags')),
      by({
        abb: [select(combobox('Customer'), 'Oak Works')],
        rivals: [click(combobox('')), keys('Oak Works'), pause(1000), click(option('Oak Works'))],
      }),
      upload(label('Invoice')),
      save,
      outcome(),
    ],
    shows: /added successfully/,
    done: (truth) =>
      sql(
        truth,
        "select due, invoice, customer_id, (select count(*) from shop_order_tags) from shop_order where number = 'SO-900'",
      ) === '2031-03-09,invoice.pdf,4,2',
  },
  {
    task: 'Add the customer Elm Labs, or say why not',
    steps: [go('admin/shop/customer/add/'), fill(textbox('Name:'), 'Elm Labs'), save, outcome()],
    shows: /already exists/,
  },
  { task: 'List the first page of orders', steps: [orders, table()], shows: /SO-200[^]*Elm Works[^]*SO-219/ },
  {
    task: 'Mark SO-201 and SO-203 as paid, by the bulk action',
    steps: [
      select(combobox('Action:'), 'Mark as paid'),
      check(checkbox('action - SO-201')),
      check(checkbox('action - SO-203')),
      press(button('Go')),
      outcome(),
    ],
    shows: /2 orders are paid/,
    done: (truth) => paid(truth) === 'SO-201 SO-203',
  },
  {
    task: 'In the list, set the second order to New and the sixth to Paid',
    steps: [select(combobox(undefined, 2), 'New'), select(combobox(undefined, 6), 'Paid'), save, outcome()],
    done: (truth) => paid(truth) === 'SO-203 SO-205',
  },
  {
    task: "Read SO-900's invoice.pdf",
    steps: [
      fill(textbox('Search'), 'SO-900'),
      key('Enter'),
      click(link('SO-900')),
      click(link('invoice.pdf')),
      raw('return (await abb.read()).text'),
    ],
    readsPdf: true,
    shows: /42 euros/,
  },
  {
    task: 'Delete SO-202',
    steps: [
      orders,
      click(link('SO-202')),
      by({ rivals: [pause(500)] }),
      by({ abb: [click(link('Delete'))], rivals: [click(link('Delete', 1))] }),
      press(button('Yes')),
      outcome(),
    ],
    shows: /deleted successfully/,
    done: (truth) => sql(truth, "select count(*) from shop_order where number = 'SO-202'") === '0',
  },
];
