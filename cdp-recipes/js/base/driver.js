// What the driver has said of itself, which decides what these scripts must do in its place.

/** Whether the driver cannot wake the tab, and whether the tab draws nothing though it counts as shown. */
export const pace = { standsIn: false, undrawn: false };

export const isUndrawn = () => pace.undrawn || (pace.standsIn && document.hidden);
