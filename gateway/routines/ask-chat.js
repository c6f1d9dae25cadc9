/* {
  "description": "Ask a chat page, wait until the answer stops growing, and give it with its sources",
  "params": {
    "question": {},
    "answer": { "description": "CSS of each of the assistant's messages" },
    "url": { "default": "", "description": "Without it, the chat in your current tab" },
    "box": { "default": "", "description": "CSS of the field for the question, where it is not the page's first" },
    "send": { "default": "", "description": "CSS of the Send button, where Enter does not send" },
    "busy": { "default": "", "description": "CSS of what shows while it writes, such as its Stop button" },
    "sources": { "default": "", "description": "CSS of each answer's sources, where they are outside it" },
    "stableMs": { "default": 2000, "description": "A pause this long counts as the answer's end" },
    "answerMs": { "default": 180000, "description": "How long the answer may take" },
    "handoffMs": { "default": 120000, "description": "How long the person has for a captcha or a login" }
  }
} */
async function askChat() {
  const { question, answer, url, box, send, busy, sources, stableMs, answerMs: timeoutMs, handoffMs } = params;
  const passWall = () => abb.run({ playbook: 'hand-off-wall', params: { waitMs: handoffMs }, tabId });
  /** @param {string} item */
  const countOf = (item) =>
    abb.extract({ item, fields: { text: '' }, waitMs: 0 }).then(
      ({ count }) => count,
      (error) => (['no_element_matched', 'selector_not_found'].includes(error.code) ? 0 : Promise.reject(error)),
    );

  const { tabId } = await (url ? abb.open({ url }) : abb.url());
  await passWall();
  const field = box ? { selector: box } : { role: 'textbox' };
  await abb.wait({ ...field, timeoutMs: 30000 });
  const [answersBefore, sourcesBefore] = [await countOf(answer), sources ? await countOf(sources) : 0];
  await abb.fill({ ...field, value: question, submit: !send, force: true });
  if (send) await abb.click({ selector: send, force: true });

  // A wall may also come in answer to the question. The question is never sent a second time.
  const until = Date.now() + timeoutMs;
  while ((await countOf(answer)) <= answersBefore) {
    if (Date.now() > until) throw new Error(`The question was sent, but no new answer matches ${answer}.`);
    await passWall();
    await sleep(200);
  }
  await abb.wait({ selector: answer, stableMs, timeoutMs });
  if (busy) await abb.wait({ selector: busy, state: 'disappear', timeoutMs });

  /** What has come since the question. @param {string} selector @param {number} before */
  async function partsOf(selector, before) {
    const parts = [];
    for (let index = before, count = await countOf(selector); index < count; index++)
      parts.push(await abb.read({ selector, index, format: 'markdown', includeLinks: true }));
    return parts;
  }
  const parts = await partsOf(answer, answersBefore);
  const cited = sources ? await partsOf(sources, sourcesBefore) : [];
  const links = [...parts, ...cited].flatMap((part) => part.links ?? []).map(({ text, href }) => ({ text, href }));
  const unlinked = cited.filter((part) => !part.links?.length).map((part) => ({ text: part.markdown }));
  return {
    answer: parts.map((part) => part.markdown).join('\n\n'),
    sources: [...new Map(links.map((link) => [link.href, link])).values(), ...unlinked],
  };
}
