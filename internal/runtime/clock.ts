// The controllers read the time here alone, so a test or a simulation has one clock to replace.

/** The time of day, for what is stored or shown. It can jump. */
export const wallClock = () => new Date();

/** A reading of the clock that never jumps, in milliseconds. It means something only within this process. */
export const instant = () => performance.now();

export const instantIn = (ms: number) => instant() + ms;

export const msSince = (began: number) => instant() - began;

/** 0 once that instant has passed. */
export const msUntil = (due: number) => Math.max(due - instant(), 0);

/** For a log's `duration` field. */
export const secondsSince = (began: number) => Math.round(msSince(began)) / 1000;
