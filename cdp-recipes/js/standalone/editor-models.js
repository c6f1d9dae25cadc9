/**
 * Answers `editors.js` from a code editor's own model, which only the page's world can reach. These editors draw only
 * the lines in view, and put those together anew as they scroll, so their document is not in the DOM.
 * @param {import('./patch.js').Patcher} patcher
 */
export function editorModels({ ask, answer }) {
  /** Each gives the model behind its root element. Offsets count UTF-16 units, and one for each line break.
   * @type {((root: any) => {text(): string, select(from: number, to: number): void} | undefined)[]} */
  const LIBRARIES = [
    function codeMirror6(root) {
      const content = root.querySelector('.cm-content');
      const view = content?.cmTile?.view ?? content?.cmView?.view;
      return (
        view && {
          text: () => view.state.doc.toString(),
          select: (anchor, head) => view.dispatch({ selection: { anchor, head }, scrollIntoView: true }),
        }
      );
    },
    function codeMirror5({ CodeMirror: editor }) {
      return (
        editor && {
          text: () => editor.getValue('\n'),
          select: (from, to) => editor.setSelection(editor.posFromIndex(from), editor.posFromIndex(to)),
        }
      );
    },
    function ace({ env }) {
      const lines = () => env.editor.session.doc.getAllLines().join('\n');
      /** @param {number} offset */
      const at = (offset) => {
        const before = lines().slice(0, offset).split('\n');
        return { row: before.length - 1, column: before[before.length - 1].length };
      };
      return (
        env?.editor && {
          text: lines,
          select: (from, to) => env.editor.selection.setRange({ start: at(from), end: at(to) }),
        }
      );
    },
  ];
  /** @param {Event} event */
  const modelOf = (event) => LIBRARIES.map((library) => library(event.composedPath()[0])).find(Boolean);
  answer('abb:editor-read', (_, event) => {
    const model = modelOf(event);
    return model && ask('abb:editor-text', model.text());
  });
  answer('abb:editor-select', (range, event) => {
    const [model, [from, to]] = [modelOf(event), JSON.parse(range)];
    model?.select(from, to);
    return model;
  });
}
