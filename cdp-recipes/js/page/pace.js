// Frames. A hidden tab without a debugger draws none, and runs a timer once a second, so there they are played.

import { knownRoots } from '../base/dom.js';
import { isUndrawn } from '../base/driver.js';
import { tellFocus } from './focus.js';

/** Messages are not throttled. */
export function nextTask() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(0);
  return new Promise((resolve) => (port1.onmessage = resolve)).then(() => port1.close());
}

/** @type {Set<Element>} The browser tells of a scroll only with a frame. */
const scrolled = new Set();

/** @param {Element} el */
export function noteScroll(el) {
  if (isUndrawn()) scrolled.add(el);
}

/** A short one only. The browser would tell of its end with the next frame. @param {Animation} animation */
function finishNow(animation) {
  const { effect, playbackRate, playState } = animation;
  const isShort = effect instanceof KeyframeEffect && Number(effect.getComputedTiming().endTime) <= 2000;
  if (!isShort || !playbackRate || playState !== 'running') return;
  animation.finish();
  animation.dispatchEvent(new Event('finish'));
  if (animation instanceof CSSTransition) {
    effect.target?.dispatchEvent(
      new TransitionEvent('transitionend', { bubbles: true, propertyName: animation.transitionProperty }),
    );
  } else if (animation instanceof CSSAnimation) {
    effect.target?.dispatchEvent(
      new AnimationEvent('animationend', { bubbles: true, animationName: animation.animationName }),
    );
  }
}

async function playFrame() {
  await nextTask();
  tellFocus();
  for (const el of scrolled) {
    const isPage = el === document.scrollingElement;
    (isPage ? document : el).dispatchEvent(new Event('scroll', { bubbles: isPage }));
  }
  scrolled.clear();
  for (const root of [document, ...knownRoots()]) root.getAnimations().forEach(finishNow);
  // `standalone/stand-in.js` now runs what the page has scheduled.
  dispatchEvent(new Event('abb:frame'));
  await nextTask();
}

/** Resolves after the next frame and the tasks queued before it; soon anyway where frames are scarce. */
export function nextFrame() {
  if (isUndrawn()) return playFrame();
  return new Promise((resolve) => {
    const fallback = setTimeout(resolve, 100);
    requestAnimationFrame(() => {
      clearTimeout(fallback);
      setTimeout(resolve);
    });
  });
}

export const framesFlow = () => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));

export const twoFrames = () => (isUndrawn() ? playFrame() : framesFlow());
