// What the browser knows of locales and time zones, by which an emulation's names are checked.

/** @param {() => string} spell */
function ifKnown(spell) {
  try {
    return spell();
  } catch {
    return null;
  }
}

/** Each name as the browser spells it, or null where it knows none such. @param {{locale?: string, timezone?: string}} names */
export function environment({ locale, timezone }) {
  const zone = timezone && ifKnown(() => Intl.DateTimeFormat('en', { timeZone: timezone }).resolvedOptions().timeZone);
  return {
    locale: locale && ifKnown(() => Intl.DateTimeFormat.supportedLocalesOf(locale)[0]),
    timezone: zone,
    timezones: timezone && !zone ? Intl.supportedValuesOf('timeZone') : [],
    chromeVersion: navigator.userAgent.match(/Chrome\/(\d+)/)?.[1],
  };
}
