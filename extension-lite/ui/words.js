// What the popup, the badge and the dashboard say, in English and Chinese. `words-history.js` has the words for steps.
import { HISTORY_WORDS } from './words-history.js';

/** @type {Record<string, [string, string]>} */
const WORDS = {
  ...HISTORY_WORDS,
  title: ['Agent Browser Bridge', 'Agent Browser Bridge'],

  // The head of the page, and the badge.
  idle: ['Connected. No agent is working', '已连接，没有智能体在工作'],
  working: ['An agent is working', '智能体正在工作'],
  waiting: ['Waiting for you: $1', '$1 项等你处理'],
  following: ['Following you: $2', '正在跟随你：$2'],
  teaching: ['Recording your steps', '正在录制你的操作'],
  stopped: ['Every agent is stopped', '所有智能体已停止'],
  stoppedBy: ['Every agent is stopped, $1', '所有智能体已$1停止'],
  'by the popup': ['from the popup', '从弹窗'],
  "by the extension's popup": ['from the popup', '从弹窗'],
  'by the dashboard': ['from the dashboard', '从仪表盘'],
  'by `abb pause`': ['from the terminal', '从终端'],
  "by the browser's debugging bar": ['from the debugging bar', '从调试栏'],
  'by a switch.json that could not be read': ['as a saved file was damaged', '因保存的文件损坏而'],
  connecting: ['Connecting…', '正在连接…'],
  notRunning: ['The gateway is not running', '网关未运行'],
  stalled: ['The gateway does not answer', '网关没有响应'],
  notPaired: ['Not paired', '尚未配对'],
  stranger: ["Another program has the gateway's port", '网关的端口被其他程序占用'],
  misfit: ['This version does not fit the gateway', '此版本与网关不匹配'],
  outdated: ['The extension has been updated', '扩展已更新'],
  locked: ['This page is no longer signed in', '此页面的登录已失效'],
  'next.notRunning': ['It starts when an agent first calls it.', '智能体首次调用时它会自动启动。'],
  'next.stalled': ['“abb doctor” tells more.', '运行 “abb doctor” 可了解详情。'],
  'next.stranger': ['Run “abb doctor”.', '请运行 “abb doctor”。'],
  'next.misfit': ['Run “abb doctor”, which says what to update.', '请运行 “abb doctor”，它会指出需要更新的部分。'],
  pairTitle: ['Pair with abb', '与 abb 配对'],
  pairHow: [
    'Run “abb extension --pair” on this computer, and paste its code. Take no code from anyone else.',
    '请在这台电脑上运行 “abb extension --pair”，并粘贴它给出的配对码。不要使用他人提供的配对码。',
  ],
  code: ['Code', '配对码'],
  pair: ['Pair', '配对'],
  badCode: ['That is not a whole code.', '配对码不完整。'],
  wrongCode: [
    'That code is wrong, used or too old. Run “abb extension --pair” for a new one.',
    '配对码错误、已使用或已过期。请运行 “abb extension --pair” 获取新的配对码。',
  ],
  'next.outdated': [
    'Run “abb reload” to use it. Stop works meanwhile.',
    '请运行 “abb reload”。在此之前“停止”仍然有效。',
  ],
  'next.locked': [
    'Run “abb ui” to open it again. “abb pause” stops the agents.',
    '请运行 “abb ui” 重新打开。“abb pause” 可停止智能体。',
  ],
  'mayStop.popup': [
    'If you press Stop now, no agent will get into this browser.',
    '现在按“停止”，之后任何智能体都无法进入此浏览器。',
  ],
  'mayStop.dashboard': [
    'If you press Stop now, this page passes it on as soon as the gateway answers.',
    '现在按“停止”，网关一恢复响应，此页面就会转达。',
  ],
  'pressedStop.popup': [
    'You pressed Stop. No agent gets into this browser until you let them go on.',
    '你已按下“停止”。在你允许继续之前，任何智能体都无法进入此浏览器。',
  ],
  'pressedStop.dashboard': [
    'You pressed Stop. Leave this page open to pass it on. “abb pause” holds from the very first call.',
    '你已按下“停止”。请保持此页面打开以便转达。“abb pause” 从第一次调用起就生效。',
  ],
  pressedResume: [
    'You let the agents go on. That holds as soon as the gateway answers.',
    '你已让智能体继续，网关一恢复响应即生效。',
  ],
  wasStopped: [
    'The agents were stopped, and stay so. A press now holds as soon as it answers.',
    '智能体此前已停止，并将保持停止。现在按下按钮，网关一恢复响应即生效。',
  ],
  stop: ['Stop all agents', '停止所有智能体'],
  resume: ['Let the agents go on', '让智能体继续'],
  close: ['Close', '关闭'],
  cancel: ['Cancel', '取消'],
  save: ['Save', '保存'],
  remove: ['Remove', '移除'],

  // Questions.
  waitingTitle: ['Waiting for you ($1)', '等你处理（$1）'],
  'ask.approval': ['$1 wants to press “$2” on $3', '$1 想在 $3 上点击“$2”'],
  'ask.handoff': ['$1 asks on $3: $2', '$1 在 $3 上请你：$2'],
  'ask.write': ['$1 wants to send on $3: $2', '$1 想在 $3 上发送：$2'],
  'ask.writeByItself': ['A page of $1 on $3 wants to send by itself: $2', '$1 在 $3 上的页面想自行发送：$2'],
  'ask.access': ['$1 wants to use on $3: $2', '$1 想在 $3 上使用：$2'],
  'ask.site': ['$1 asked for $2', '$1 请求访问 $2'],
  requestOf: ['($1 on $2)', '（$1，$2）'],
  approve: ['Approve', '批准'],
  always: ['Always for this path', '此路径始终允许'],
  done: ['Done', '已完成'],
  decline: ['Decline', '拒绝'],
  dismiss: ['Dismiss', '忽略'],
  show: ['Show the tab', '查看标签页'],
  allowInPopupOf: ["Allow it in the extension's popup, in the browser $1.", '请在浏览器 $1 的扩展弹窗中允许。'],
  allowInDashboard: [
    'It is for the browser $1. Allow it in the dashboard.',
    '这是浏览器 $1 的请求，请在仪表盘中允许。',
  ],

  // Agents.
  agentsTitle: ['Agents', '智能体'],
  noAgent: ['No agent is here. One shows as soon as its client connects.', '暂无智能体。客户端一连接就会显示在这里。'],
  nextAgent: ['The next agent', '下一个智能体'],
  nextAgentText: ['Whichever first calls without naming a tab', '第一个未指定标签页就调用的智能体'],
  agentConnected: ['Connected, and between calls', '已连接，当前没有调用'],
  agentIdle: ['Between calls', '当前没有调用'],
  follows: ['Follows you', '正在跟随你'],
  followsText: ['It works in whichever granted tab you look at.', '你正在看哪个已授权的标签页，它就在哪里工作。'],
  pinned: ['Your tab', '你的标签页'],
  notGranted: ['$1 (not granted)', '$1（未授权）'],
  pin: ['Pin to this tab', '固定到此标签页'],
  pinForNext: ['Give this tab to the next agent', '把此标签页交给下一个智能体'],
  follow: ['Follow me', '跟随我'],
  takeBack: ['Take back', '收回'],
  pictureOf: ['Picture of $1', '$1 的画面'],
  pictureFrom: ['As of $1: $2', '$1 时的画面：$2'],
  noPicture: ['No picture: $1', '没有画面：$1'],
  emulates: ['Emulates', '正在模拟'],
  schemeDark: ['dark scheme', '深色模式'],
  schemeLight: ['light scheme', '浅色模式'],
  reducedMotion: ['reduced motion', '减少动态效果'],
  offline: ['offline', '离线'],
  cpuSlower: ['CPU $1 times slower', 'CPU 降速 $1 倍'],
  takesVideo: ['takes a video', '正在录制视频'],
  notHeld: ['no agent holds this tab now', '目前没有智能体占用此标签页'],

  // Sites.
  sitesTitle: ['Agents may use', '智能体可以使用'],
  sitesOffline: [
    'Without the gateway, its denials and levels are not shown.',
    '网关不可用，无法显示其拒绝规则和级别。',
  ],
  sitesIn: ['In $1', '在 $1 中'],
  sitesWithout: ['In browsers without the extension', '在未安装扩展的浏览器中'],
  sitesByPopup: [
    "Only the extension's popup grants sites here. Denials and levels hold too.",
    '这里只有扩展弹窗能授权网站。拒绝规则和级别同样有效。',
  ],
  noEffectIn: [
    "$1 is not allowed in $2 yet. Open the extension's popup there, and press Allow.",
    '$1 在 $2 中尚未获得允许。请在那里打开扩展弹窗并点击“允许”。',
  ],
  noBrowser: ['No browser is connected. Run “abb setup”.', '没有已连接的浏览器。请运行 “abb setup”。'],
  misfitHere: [
    "The extension's version does not fit. Run “abb extension”, then reload the extension.",
    '扩展的版本不匹配。请运行 “abb extension”，然后重新加载扩展。',
  ],
  allSites: ['All sites', '所有网站'],
  noSite: ['No site yet', '暂无网站'],
  site: ['Site', '网站'],
  level: ['Level', '级别'],
  levelOf: ['Level of $1', '$1 的级别'],
  'level.read': ['Read only', '只读'],
  'level.ask': ['Ask me', '先问我'],
  'level.full': ['Full', '完全'],
  'effect.allowed': ['Allowed', '已允许'],
  'effect.denied': ['Denied', '已拒绝'],
  'effect.none': ['No effect here', '此处无效'],
  notAllowed: ['Not allowed', '未允许'],
  passes: ['Passes without asking: $1', '无需询问即可通过：$1'],
  allow: ['Allow', '允许'],
  deny: ['Deny', '拒绝'],
  revoke: ['Revoke', '撤销'],
  allowSite: ['Allow this site', '允许此网站'],
  siteAllowed: ['Agents may use this site ($1)', '智能体可以使用此网站（$1）'],
  siteRefused: ['Agents may not use this site ($1)', '智能体不能使用此网站（$1）'],
  allowAll: ['Allow all sites', '允许所有网站'],
  files: ['Local files', '本地文件'],
  cookies: ['Reading cookies', '读取 Cookie'],
  allowCookies: ['Allow reading cookies', '允许读取 Cookie'],
  revokeCookies: ['Revoke reading cookies', '撤销读取 Cookie'],
  cookiesDenied: [
    'Cookies stay denied. “abb deny --remove --cookies” ends that.',
    'Cookie 仍被拒绝。运行 “abb deny --remove --cookies” 可解除。',
  ],
  browserRefused: ['The browser did not take that. Press Allow again.', '浏览器没有接受此操作，请再点一次“允许”。'],
  askWider: [
    'This lets agents do more, with your logins: $1. Are you sure?',
    '这会让智能体凭你的登录状态做更多的事：$1。确定吗？',
  ],
  yesWider: ['Yes, allow it', '确定允许'],
  grantsEnded: [
    'That also ended these grants: $1. Allow each again to keep it.',
    '以下授权也随之结束：$1。如需保留，请逐一重新允许。',
  ],

  // Teaching.
  teachTitle: ['Teach by showing', '演示教学'],
  teachName: ['Name of the playbook', '剧本名称'],
  teach: ['Record my steps', '录制我的操作'],
  teachingOf: ['Recording “$1” on $2. Steps so far: $3', '正在 $2 上录制“$1”，已有 $3 步'],
  teachSave: ['Finish and save', '完成并保存'],
  discard: ['Discard', '放弃'],
  taught: ['Saved “$1”. Steps: $2. To repeat it:', '已保存“$1”，共 $2 步。重复执行：'],
  taughtRows: [
    'With “--each FILE.csv” it runs for each row. Its columns: $1',
    '加上 “--each FILE.csv” 可逐行运行。各列为：$1',
  ],
  'gap.site': [
    'What you did on $1 is left out, since that site is not granted.',
    '$1 未获授权，你在那里的操作未被录制。',
  ],
  'gap.terminal': ['What you typed in a terminal is left out.', '你在终端里输入的内容未被录制。'],
  'gap.long': ['A text that is too long is left out.', '一段过长的文本未被录制。'],

  // The popup's own.
  pinExtension: [
    'Pin this extension with the puzzle piece in the toolbar, so that its badge and Stop stay in view.',
    '请用工具栏的拼图图标固定此扩展，让角标和“停止”始终可见。',
  ],
  more: ['More', '更多'],
  openDashboard: ['Open the dashboard', '打开仪表盘'],
  clearMarks: ['Clear marks', '清除标记'],
  labelTitle: ['Name of this profile', '此配置文件的名称'],

  // The dashboard's own.
  'view.live': ['Live', '实时'],
  'view.history': ['History', '历史'],
  'view.sites': ['Sites', '网站'],
  'view.clients': ['AI clients', 'AI 客户端'],
  'client.registered': ['Has abb', '已添加 abb'],
  'client.broken': ['Broken', '已损坏'],
  'client.unreadable': ['Its file cannot be read', '无法读取其配置文件'],
  'client.found': ['Installed', '已安装'],
  'client.missing': ['Not found', '未找到'],
  clientGone: ['It starts $1, which is not there.', '它要启动的 $1 不存在。'],
  add: ['Add', '添加'],
  repair: ['Repair', '修复'],
  abbIn: ['abb in $1', '$1 中的 abb'],
  requests: ['Requests', '请求'],
  ofTab: ['of tab $1', '标签页 $1'],
  requestsTitle: ['Requests of tab $1', '标签页 $1 的请求'],
  exportHar: ['Export HAR', '导出 HAR'],
  masked: ['Secrets are masked.', '敏感信息已遮盖。'],
  requestsFailed: ['Failed: $1. They stand first.', '失败 $1 个，列在最前。'],
  requestsOmitted: ['Older requests that are only in the HAR file: $1.', '另有 $1 个较早的请求仅见于 HAR 文件。'],
  requestsDropped: ['Older requests that made room, and are gone: $1.', '有 $1 个较早的请求已被清除以腾出空间。'],
  gap: ['Nothing was recorded from $1 to $2.', '$1 至 $2 之间没有记录。'],
  gapOpen: ['Nothing has been recorded since $1.', '自 $1 起没有记录。'],
  method: ['Method', '方法'],
  status: ['Status', '状态'],
  address: ['Address', '地址'],
  timeline: ['Timeline', '时间线'],

  // Failures of the person's own commands, by command and code. The rest are worded by code alone.
  failed: ['That did not work: $1.', '操作未成功：$1。'],
  'site.invalid_request': [
    'That is no site. Type one such as example.com or *.example.com, or paste an address.',
    '这不是有效的网站。请输入 example.com 或 *.example.com 这样的域名，或粘贴网址。',
  ],
  'site.not_found': ['That rule has gone already.', '该规则已不存在。'],
  'answer.not_found': ['No agent waits for that any more.', '智能体已不再等待此答复。'],
  'take-back.not_found': ['That agent has left already.', '该智能体已经离开。'],
  'steer.tab_busy': [
    'Another agent holds this tab. Take it back from that one first.',
    '另一个智能体正占用此标签页，请先从它那里收回。',
  ],
  'label.invalid_request': [
    'Choose another name: a short one that no other browser has.',
    '请换一个名称：要简短，且不与其他浏览器重复。',
  ],
  'register.invalid_config': [
    "That client's file could not be read or written, and was left alone.",
    '无法读写该客户端的配置文件，未作改动。',
  ],
  'teach.queue_full': ['A recording is running already.', '已有一个录制正在进行。'],
  'teach-save.missing_steps': ['No step was recorded, so nothing was saved.', '没有录到任何步骤，因此未保存。'],
};

/** The dashboard is no part of the extension. */
const uiLanguage = Reflect.get(globalThis, 'chrome')?.i18n?.getUILanguage() ?? '';
const isChinese = [uiLanguage, navigator.language].some((language) => language.startsWith('zh'));

export const LANGUAGE = isChinese ? 'zh-CN' : 'en';

/** @param {string} key */
export const hasWords = (key) => Object.hasOwn(WORDS, key);

/** A key that is not known is said as it is. @param {string} key @param {...(string | number)} parts For $1, $2 and so on. */
export const say = (key, ...parts) =>
  hasWords(key) ? WORDS[key][Number(isChinese)].replace(/\$(\d)/g, (_, nth) => String(parts[nth - 1])) : key;

/** @param {string} [code] */
export const sayError = (code = '') => (hasWords(`error.${code}`) ? say(`error.${code}`) : say('error.other', code));

/** @type {Record<string, string>} Commands that fail alike. */
const FAMILIES = { allow: 'site', deny: 'site', level: 'site', unregister: 'register' };

/** @param {string} command @param {import('./types.js').Reply} reply */
export function sayFailure(command, { error }) {
  const key = `${FAMILIES[command] ?? command}.${error}`;
  return hasWords(key) ? say(key) : say('failed', sayError(error));
}

/** How things stand, and without a gateway also what comes next and what a press will do.
 * @param {import('./types.js').Known} known @param {string} surface @returns {[string, string]} */
export function sayStatus({ link, badge, press }, surface) {
  if (link === 'live' && badge) return [say(badge.state, badge.waiting, badge.followers.join(', ')), ''];
  const pressed = press && (press.stopped ? `pressedStop.${surface}` : 'pressedResume');
  const effect = pressed ?? (badge?.state === 'stopped' ? 'wasStopped' : `mayStop.${surface}`);
  const keys = [`next.${link}`, /^(locked|outdated|connecting)$/.test(link) ? '' : effect].filter(hasWords);
  return [say(link), keys.map((key) => say(key)).join(' ')];
}
