import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';

interface PagedProps<T> {
  items: T[];
  size?: number;
  children: (shown: T[]) => ComponentChildren;
}

/** Lists have what is most pressing first, and a search. So thousands of rows need not be drawn. */
export function Paged<T>({ items, size = 100, children }: PagedProps<T>) {
  const [limit, setLimit] = useState(size);
  return (
    <>
      {children(items.slice(0, limit))}
      {items.length > limit && (
        <p class="more">
          <button type="button" onClick={() => setLimit(limit * 2)}>
            Show {Math.min(limit, items.length - limit)} more
          </button>
          <span class="quiet">
            {limit} of {items.length}
          </span>
        </p>
      )}
    </>
  );
}
