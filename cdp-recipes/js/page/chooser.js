// The file input whose chooser was held back, for `upload` to give files to.

/** @type {Element | undefined} */
export let chooserInput;

/** @param {{nodes: Element[]}} opener */
export function adoptChooser({ nodes }) {
  [chooserInput] = nodes;
}
