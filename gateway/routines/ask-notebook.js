/* {
  "description": "Add sources to a notebook, each only once, and put questions to it",
  "params": {
    "url": { "description": "The notebook's own address" },
    "answer": { "description": "CSS of each of the assistant's messages" },
    "files": { "default": [], "description": "Paths to upload" },
    "links": { "default": [], "description": "Addresses or texts to enter as sources" },
    "questions": { "default": [] },
    "add": { "default": "", "description": "The text of the button that opens the place for a new source" },
    "drop": { "default": "", "description": "The text of the upload button or drop zone, where there are several" },
    "linkBox": { "default": "", "description": "The label of the field for a link" },
    "confirm": { "default": "", "description": "The text of the button that adds a source, where one is needed" },
    "source": { "description": "CSS of each source in the notebook's list, once it is ready" },
    "box": { "default": "", "description": "As in ask-chat, like the next five" },
    "send": { "default": "" },
    "busy": { "default": "" },
    "sources": { "default": "" },
    "stableMs": { "default": 2000 },
    "handoffMs": { "default": 120000 }
  }
} */
async function askNotebook() {
  const { url, files, links, questions, add, drop, linkBox, confirm, source, ...chat } = params;
  if (links.length && !linkBox) throw new Error('`links` needs `linkBox`.');
  const { tabId } = await abb.open({ url });
  const passWall = () => abb.run({ playbook: 'hand-off-wall', params: { waitMs: chat.handoffMs }, tabId });
  const countSources = () =>
    abb.extract({ item: source, fields: { text: '' }, waitMs: 0 }).then(
      ({ count }) => count,
      (error) => (error.code === 'no_element_matched' ? 0 : Promise.reject(error)),
    );
  await passWall();
  await abb.wait({ idleMs: 300, timeoutMs: 30000 });

  /** @type {string[]} */
  const added = [];
  for (const given of [...files, ...links]) {
    await passWall();
    await abb.once(`${url} ${given}`, async () => {
      const before = await countSources();
      if (add) await abb.click({ text: add, waitMs: 10000 });
      if (files.includes(given)) await abb.upload({ ...(drop && { text: drop }), files: [given], waitMs: 10000 });
      else await abb.fill({ text: linkBox, value: given, submit: !confirm, force: true, waitMs: 10000 });
      if (confirm) await abb.click({ text: confirm, force: true, waitMs: 10000 });
      await abb.wait({ selector: source, count: before + 1, timeoutMs: 120000 });
      added.push(given);
    });
  }

  const answers = [];
  for (const question of questions) {
    const { value } = await abb.run({ playbook: 'ask-chat', params: { ...chat, question }, tabId });
    answers.push({ question, ...value });
  }
  return { added, answers };
}
