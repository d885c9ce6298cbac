/** A token bucket. The function that it returns takes one token, and says whether there was one. */
export function createBudget({ burst, perSecond }: { burst: number; perSecond: number }): () => boolean {
  let tokens = burst;
  let filledAt = performance.now();
  return () => {
    const now = performance.now();
    tokens = Math.min(burst, tokens + ((now - filledAt) / 1000) * perSecond);
    filledAt = now;
    if (tokens < 1) return false;
    tokens -= 1;
    return true;
  };
}
