import pLimit from 'p-limit';

/** Maps with a few requests in flight at a time. After a failure, no further one begins. */
export function inParallel<T, R>(items: T[], work: (item: T) => Promise<R>, atOnce = 8): Promise<R[]> {
  const limit = pLimit(atOnce);
  return Promise.all(items.map((item) => limit(work, item))).finally(() => limit.clearQueue());
}
