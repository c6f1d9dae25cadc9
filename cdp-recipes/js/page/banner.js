// Tells the person, in the page itself, that their steps there are being recorded.

/** @type {HTMLElement | undefined} */
let banner;

/** @param {boolean} isShown */
export function showBanner(isShown) {
  if (!isShown) return banner?.remove();
  if (banner?.isConnected || !document.documentElement) return;
  banner ??= Object.assign(document.createElement('abb-banner'), { popover: 'manual', inert: true });
  banner.style.cssText = `all: initial; position: fixed; inset: 0; display: grid; place-items: end center;
    border: 3px solid #dc2626; pointer-events: none`;
  const label = document.createElement('span');
  label.textContent = navigator.language.startsWith('zh') ? '● abb 正在录制你的操作' : '● abb is recording your steps';
  label.style.cssText = `all: initial; padding: 4px 14px; border-radius: 8px 8px 0 0; background: #dc2626; color: #fff;
    font: 600 13px system-ui, sans-serif; pointer-events: none`;
  banner.replaceChildren(label);
  // As the cursor is: outside the body, and above the page's own dialogs.
  document.documentElement.append(banner);
  banner.showPopover();
}
