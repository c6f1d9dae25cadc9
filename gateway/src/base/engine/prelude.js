// All that a script has beside the language: `abb`, `params`, `console` and `sleep`. `messages.rs` is the other end.

/** @param {(line: string) => void} write @param {string} program @param {number} maxUnderWay */
function prelude(write, program, maxUnderWay) {
  /** @type {{actions: string[], params: object}} */
  const { actions, params } = JSON.parse(program);
  /** @type {Map<number, (body: any) => void>} */
  const unanswered = new Map();
  /** @type {Map<number, string>} Requests that wait for their turn. */
  const unsent = new Map();
  /** @type {Map<Promise<unknown>, unknown>} */
  const unhandled = new Map();
  /** @type {Map<string, Promise<unknown>>} */
  const runningOnce = new Map();
  /** @type {{value: unknown} | undefined} */
  let returned;
  let lastId = 0;
  /** Given up when the memory is full, so that this can still be told. */
  const reserve = [new ArrayBuffer(1 << 20)];

  /** @param {string} _ @param {unknown} value */
  function asJson(_, value) {
    if (typeof value === 'string') return value.toWellFormed();
    if (value instanceof Promise) throw new TypeError('A value is still a promise. Put `await` before its call.');
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    if (value instanceof Error) return { ...value, message: value.message };
    return typeof value === 'bigint' ? String(value) : value;
  }

  /** @param {unknown} message */
  const send = (message) => write(JSON.stringify(message, asJson));
  /** @param {any} error */
  const lineOf = (error) => Number(/\bscript:(\d+)/.exec(error?.stack ?? '')?.[1]) || undefined;

  function sendWaiting() {
    for (const [id, line] of unsent) {
      if (unanswered.size - unsent.size >= maxUnderWay) return;
      unsent.delete(id);
      write(line);
    }
  }

  /** `error` is made before any `await`, while its stack still has the script's line.
   * @param {string} action @param {object} request */
  async function ask(action, request, error = new Error()) {
    const id = ++lastId;
    unsent.set(id, JSON.stringify({ request: { id, line: lineOf(error), request } }, asJson));
    const reply = new Promise((resolve) => unanswered.set(id, resolve));
    sendWaiting();
    const body = await reply;
    if (body.ok) return body.data ?? body;
    const { message, error: code, hint, recoverable } = body;
    throw Object.assign(error, { name: 'BridgeError', message, code, hint, recoverable, action, body });
  }

  /** @param {string} name @param {object} [fields] */
  function call(name, fields = {}) {
    if (typeof fields !== 'object' || !fields || Array.isArray(fields))
      throw new TypeError(`abb.${name} takes one object with its fields.`);
    return ask(name, { action: { name: String(name), fields } });
  }

  /** @param {string} key @param {() => unknown} work */
  async function runOnce(key, work) {
    const error = new Error();
    const earlier = await ask('once', { beginOnce: key }, error);
    if (earlier.done) return earlier.result;
    let result;
    try {
      result = await work();
    } catch (thrown) {
      await ask('once', { failOnce: key }, error);
      throw thrown;
    }
    await ask('once', { endOnce: { key, result: typeof result === 'function' ? undefined : result } }, error);
    return result;
  }

  /** @param {string | number} named @param {() => unknown} work */
  function once(named, work) {
    if (!['string', 'number'].includes(typeof named) || named === '' || typeof work !== 'function')
      throw new TypeError('abb.once takes a key, which is a text or a number, and a function.');
    const key = String(named);
    if (!runningOnce.has(key))
      runningOnce.set(
        key,
        runOnce(key, work).finally(() => runningOnce.delete(key)),
      );
    return runningOnce.get(key);
  }

  /** @param {unknown} value */
  const shown = (value) => (value && typeof value === 'object' ? JSON.stringify(value, asJson) : String(value));
  /** @param {unknown[]} parts */
  const log = (...parts) => send({ log: parts.map(shown).join(' ') });
  const methods = Object.fromEntries(actions.map((name) => [name, call.bind(null, name)]));
  // The pipeline names the nearest action for one that there is not.
  const abb = new Proxy(
    { ...methods, call, once },
    {
      get: (known, name) =>
        Reflect.get(known, name) ??
        (typeof name === 'string' && !/^(then|toJSON)$/.test(name) ? call.bind(null, name) : undefined),
    },
  );
  Object.assign(globalThis, {
    abb,
    params,
    console: { log, info: log, warn: log, error: log, debug: log },
    sleep: (/** @type {number} */ ms) =>
      ask('sleep', { sleep: Math.min(Math.max(Math.round(ms) || 0, 0), 2 ** 31) }).then(() => {}),
  });

  /** @param {any} cause */
  function fail(cause) {
    reserve.length = 0;
    const { action, body } = cause?.name === 'BridgeError' ? cause : { action: undefined, body: undefined };
    // Without memory for an error, the engine throws null.
    const message = cause instanceof Error ? String(cause) : cause === null ? 'out of memory' : shown(cause);
    send({ threw: { message: body ? cause.message : message, line: lineOf(cause), action, body } });
  }

  return {
    fail,
    /** @param {Promise<unknown>} promise @param {unknown} reason @param {boolean} isHandled */
    noteRejection: (promise, reason, isHandled) =>
      isHandled ? unhandled.delete(promise) : unhandled.set(promise, reason),
    /** A script that is one function is called. @param {() => Promise<unknown>} script */
    start(script) {
      script()
        .then((value) => (typeof value === 'function' ? value() : value))
        .then((value) => (returned = { value }));
    },
    /** @param {string} line */
    receive(line) {
      const { id, body } = JSON.parse(line);
      unanswered.get(id)?.(body);
      unanswered.delete(id);
      sendWaiting();
    },
    /** As in Node, a script lasts until its calls have ended, and fails with any failure that it does not catch. */
    hasEnded() {
      if (unhandled.size) fail([...unhandled.values()][0]);
      else if (unanswered.size) return false;
      else if (returned) send({ returned: returned.value ?? null });
      else fail('The script awaits a promise that nothing will settle.');
      return true;
    },
  };
}
