// What the popup and the badge say, in English and Chinese.

/** @type {Record<string, [string, string]>} */
const WORDS = {
  connecting: ['Connecting…', '正在连接…'],
  idle: ['Connected to the gateway', '已连接到网关'],
  working: ['Connected. An agent is working', '已连接，智能体正在工作'],
  waiting: ['Connected. An agent waits for you', '已连接，智能体正在等你'],
  stopped: ['Every agent is stopped', '所有智能体已停止'],
  notRunning: [
    'The gateway is not running. It starts when an agent first calls it.',
    '网关未运行。智能体首次调用时它会自动启动。',
  ],
  notPaired: [
    'Not paired. Load the folder that “abb extension” prints.',
    '尚未配对。请加载 “abb extension” 输出的文件夹。',
  ],
  stranger: [
    'The program on that port is not the paired gateway. Run “abb extension” again.',
    '该端口上的程序不是已配对的网关。请重新运行 “abb extension”。',
  ],
  misfit: [
    'This version does not fit the gateway. Run “abb extension”, then reload the extension.',
    '此版本与网关不匹配。请运行 “abb extension”，然后重新加载扩展。',
  ],
  stop: ['Stop all agents', '停止所有智能体'],
  resume: ['Let the agents go on', '让智能体继续'],
  waitingTitle: ['Waiting for you', '等你处理'],
  approval: ['$1 wants to press “$2” on $3', '$1 想在 $3 上点击“$2”'],
  handoff: ['$1 asks on $3: $2', '$1 在 $3 上请你：$2'],
  write: ['$1 wants to send on $3: $2', '$1 想在 $3 上发送：$2'],
  writeByItself: ['A page of $1 on $3 wants to send by itself: $2', '$1 在 $3 上的页面想自行发送：$2'],
  access: ['$1 wants to use on $3: $2', '$1 想在 $3 上使用：$2'],
  always: ['Always for this path', '此路径始终允许'],
  levelOf: ['Level of $1', '$1 的级别'],
  read: ['Read only', '只读'],
  ask: ['Ask me', '先问我'],
  full: ['Full', '完全'],
  approve: ['Approve', '批准'],
  done: ['Done', '已完成'],
  decline: ['Decline', '拒绝'],
  show: ['Show the tab', '查看标签页'],
  allow: ['Allow', '允许'],
  revoke: ['Revoke', '撤销'],
  allowSite: ['Allow this site ($1)', '允许此网站（$1）'],
  revokeSite: ['Revoke this site ($1)', '撤销此网站（$1）'],
  allowAll: ['Allow all sites', '允许所有网站'],
  revokeAll: ['Revoke all sites', '撤销所有网站'],
  allowCookies: ['Allow reading cookies', '允许读取 Cookie'],
  revokeCookies: ['Revoke reading cookies', '撤销读取 Cookie'],
  askedTitle: ['An agent asked for', '智能体请求访问'],
  grantedTitle: ['Agents may use', '智能体可以使用'],
  allSites: ['All sites', '所有网站'],
  noSite: ['No site yet', '暂无网站'],
  agentsTitle: ['Which tab each agent controls', '各智能体控制的标签页'],
  noTab: ['no tab', '无标签页'],
  follows: ['whichever you look at', '跟随你正在看的标签页'],
  pin: ['Pin to this tab', '固定到此标签页'],
  follow: ['Follow me', '跟随我'],
  clearMarks: ['Clear marks', '清除标记'],
  labelTitle: ['Name of this profile', '此配置文件的名称'],
  save: ['Save', '保存'],
};

const isChinese = [chrome.i18n.getUILanguage(), navigator.language].some((language) => language.startsWith('zh'));

export const LANGUAGE = isChinese ? 'zh-CN' : 'en';

/** A key that is not known is said as it is. @param {string} key @param {...string} parts For $1, $2 and so on. */
export const say = (key, ...parts) =>
  WORDS[key]?.[Number(isChinese)].replace(/\$(\d)/g, (_, nth) => parts[nth - 1]) ?? key;
