// A document's local and session storage.

/** Null for a store that the document may not have. @param {{key: string | null}} only */
export function storage({ key }) {
  /** @param {'localStorage' | 'sessionStorage'} name */
  const read = (name) => {
    try {
      const store = window[name];
      const keys = Array.from({ length: store.length }, (_, at) => store.key(at) ?? '');
      return Object.fromEntries(
        keys.filter((each) => key === null || each === key).map((each) => [each, store.getItem(each)]),
      );
    } catch {
      return null;
    }
  };
  return { localStorage: read('localStorage'), sessionStorage: read('sessionStorage') };
}
