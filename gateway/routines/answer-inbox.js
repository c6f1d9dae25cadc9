/* {
  "description": "Work through an inbox or a list of candidates, and answer each once. It sends only with dryRun false",
  "params": {
    "url": { "description": "The list's address" },
    "reply": { "description": "The text to send. {name} stands for that column of the item, as `extract` gives it" },
    "dryRun": { "default": true, "description": "Only tell what would be sent" },
    "max": { "default": 10, "description": "The most answers in this run" },
    "delayMs": { "default": 15000, "description": "Between answers" },
    "item": { "default": "", "description": "CSS of one item, where they are not found without" },
    "key": { "default": "link", "description": "The column that says who it is. An address is opened, and a text is clicked" },
    "only": { "default": "", "description": "A regular expression that an item's text must match, in any letter case" },
    "opened": { "default": "", "description": "For a key that is clicked: CSS of the place that shows that key once it is open" },
    "box": { "default": "", "description": "CSS of the field for the answer, where it is not the page's first" },
    "send": { "default": "", "description": "CSS of the Send button, where Enter does not send" },
    "sent": { "description": "CSS of each message in a conversation, among which the answer must then show" },
    "handoffMs": { "default": 120000, "description": "How long the person has for a captcha or a login" }
  }
} */
async function answerInbox() {
  const { url, reply, dryRun, max, delayMs, item, key, only, opened, box, send, sent, handoffMs } = params;
  const { tabId } = await abb.open({ url });
  const passWall = () => abb.run({ playbook: 'hand-off-wall', params: { waitMs: handoffMs }, tabId });
  await passWall();
  const { rows, columns, complete } = await abb.extract({ ...(item && { item }), all: true, waitMs: 1000 });
  const named = [key, ...[...reply.matchAll(/\{([^{}]+)\}/g)].map(([, name]) => name)];
  const unknown = named.find((name) => !columns.includes(name));
  if (unknown) throw new Error(`No column is named ${unknown}. There are: ${columns.join(', ')}.`);
  /** @param {string} who */
  const isAddress = (who) => /^https?:/.test(who);
  if (!opened && rows.some((row) => !isAddress(row[key]))) throw new Error('A key that is no address needs `opened`.');

  /** Nothing here sends, so a failure leaves the item for the next run. @param {string} who @param {string} text */
  async function prepare(who, text) {
    if (isAddress(who)) await abb.navigate({ url: who });
    else await abb.click({ text: who });
    await passWall();
    if (!isAddress(who)) {
      const shown = await abb.wait({ selector: opened, text: who, stableMs: 100 });
      if (!shown.text?.includes(who)) throw new Error(`${opened} does not show ${who}.`);
    }
    const { verified } = await abb.fill({ ...field, value: text });
    if (!verified) throw new Error(`The field did not keep the answer to ${who}.`);
  }
  const field = box ? { selector: box } : { role: 'textbox' };
  /** @param {string} text */
  const countSent = (text) =>
    abb.extract({ item: sent, fields: { text: '' }, waitMs: 0 }).then(
      (found) => found.rows.filter((row) => row.text.includes(text.trim().replace(/\s+/g, ' '))).length,
      (error) => (error.code === 'no_element_matched' ? 0 : Promise.reject(error)),
    );

  /** @type {Record<string, object[]>} */
  const told = { [dryRun ? 'wouldSend' : 'sent']: [], answeredBefore: [], unknown: [] };
  const done = told[dryRun ? 'wouldSend' : 'sent'];
  const wanted = rows.filter(
    (row) => named.every((name) => row[name]) && new RegExp(only, 'i').test(Object.values(row).join(' ')),
  );
  let left = 0;
  for (const row of new Map(wanted.map((row) => [row[key], row])).values()) {
    const who = row[key];
    const text = reply.replace(/\{([^{}]+)\}/g, (/** @type {string} */ _, /** @type {string} */ name) => row[name]);
    const ownKey = isAddress(who) ? who : `${url} ${who}`;
    const [earlier] = (await abb.ledger({ playbook: 'answer-inbox', key: ownKey })).entries;
    if (earlier) told[earlier.done ? 'answeredBefore' : 'unknown'].push(who);
    else if (done.length >= max) left++;
    else if (dryRun) done.push({ to: who, text });
    else {
      if (done.length) await sleep(delayMs);
      await prepare(who, text);
      const before = await countSent(text);
      await abb.once(ownKey, async () => {
        await (send ? abb.click({ selector: send, force: true }) : abb.key({ ...field, key: 'Enter', force: true }));
        for (const until = Date.now() + 10000; (await countSent(text)) <= before; await sleep(100))
          if (Date.now() > until)
            throw new Error(`The answer to ${who} does not show in ${sent}. It may have been sent.`);
        console.log(`sent to ${who}`);
        done.push({ to: who, text });
      });
    }
  }
  await abb.close();
  return { ...told, left, sawEnd: complete };
}
