/** Holds up whoever awaits `opened` until the test calls `open`. */
export function latch() {
  let open: () => void;
  return { opened: new Promise<void>((resolve) => (open = resolve)), open };
}
