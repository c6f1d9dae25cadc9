/* {
  "description": "Search, follow the feed to its end, and open each hit for its details and comments",
  "params": {
    "url": {},
    "query": { "default": "", "description": "Without it, the feed as it is" },
    "box": { "default": "", "description": "CSS of the search field, where it is not the first that the page has" },
    "item": { "default": "", "description": "CSS of one hit, where they are not found without" },
    "link": { "default": "link", "description": "The column of `extract` that has a hit's address" },
    "details": { "default": "", "description": "CSS of a hit's content on its own page (the main content)" },
    "comment": { "default": "", "description": "CSS of one comment" },
    "max": { "default": 50, "description": "The most hits" },
    "maxComments": { "default": 200 },
    "maxChars": { "default": 4000, "description": "Of each hit's details" },
    "delayMs": { "default": 2000, "description": "Between pages, and between hits" },
    "handoffMs": { "default": 120000, "description": "How long the person has for a captcha or a login" }
  }
} */
async function collectFeed() {
  const { url, query, box, item, link, details, comment, max, maxComments, maxChars, delayMs, handoffMs } = params;
  const { tabId } = await abb.open({ url });
  const passWall = async () =>
    (await abb.run({ playbook: 'hand-off-wall', params: { waitMs: handoffMs }, tabId })).value;
  /** An empty list is no failure. @param {Parameters<typeof abb.extract>[0]} fields */
  const listed = (fields) =>
    abb.extract({ ...fields, all: true, delayMs }).catch((error) => {
      if (error.code !== 'no_element_matched') throw error;
      return { rows: [], complete: true, stoppedBy: undefined };
    });

  await passWall();
  if (query) {
    const field = box ? { selector: box } : { ref: (await abb.inspect()).searchBoxes[0]?.ref ?? undefined };
    if (!box && !field.ref) throw new Error('No search field was found. Pass `box`.');
    await abb.fill({ ...field, value: query, submit: true });
    await passWall();
  }
  const wanted = { ...(item && { item }), key: link, limit: max };
  let feed = await listed(wanted);
  const rows = new Map(feed.rows.map((row) => [row[link], row]));
  while (!feed.complete && rows.size < max && (await passWall())) {
    feed = await listed(wanted);
    for (const row of feed.rows) rows.set(row[link], row);
  }

  const hits = [];
  for (const row of [...rows.values()].slice(0, max)) {
    await sleep(delayMs);
    const failed = (/** @type {{code: string}} */ error) => {
      if (/^(agent_stopped|timeout|tab_gone|script_error)$/.test(error.code)) throw error;
      return { error: error.code };
    };
    const open = async () => {
      const { status } = await abb.navigate({ url: row[link] });
      if (!(await passWall()) && Number(status) >= 400) return { error: `http_${status}` };
      const { text } = await abb.read({ ...(details && { selector: details }), maxChars });
      if (!comment) return { details: text };
      const { rows: comments, complete } = await listed({ item: comment, limit: maxComments, waitMs: 500 });
      return { details: text, comments, allComments: complete };
    };
    const opened = await open()
      .catch(failed)
      .catch((error) => ({ stoppedBy: error.message }));
    // What has been collected is not lost to a wall that nobody passed.
    if ('stoppedBy' in opened) return { hits, complete: false, stoppedBy: opened.stoppedBy };
    hits.push({ ...row, ...opened });
  }
  await abb.close();
  return { hits, complete: feed.complete, stoppedBy: feed.stoppedBy };
}
