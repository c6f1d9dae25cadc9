/* {
  "description": "Where the tab shows a captcha or a login, ask the person to pass it, and fail if it stays",
  "params": { "waitMs": { "default": 120000, "description": "How long the person has" } }
} */
async function handOffWall() {
  const wall = async () => {
    const { blocker } = await abb.inspect();
    return blocker && blocker.type !== 'consent' ? blocker.type : null;
  };
  const found = await wall();
  if (!found) return false;
  const message = found === 'login' ? 'Please sign in, so that a routine can go on.' : 'Please pass this check.';
  await abb.handoff({ message, timeoutMs: params.waitMs }).catch((error) => {
    throw new Error(`The page shows a ${found}, and the handoff ended with ${error.code}. Ask the person to pass it.`);
  });
  if (await wall()) throw new Error(`The page still shows a ${found}.`);
  return true;
}
