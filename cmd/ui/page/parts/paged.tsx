import type { ComponentChildren } from 'preact';
import { useLocation } from 'preact-iso';
import { useState } from 'preact/hooks';

/** By screen and name, so that Back finds a list as long as it was left. */
const limits = new Map<string, number>();

interface PagedProps<T> {
  /** Of a list with links that lead away. */
  name?: string;
  items: T[];
  size?: number;
  /** The items in a word, where they are not the rows. */
  what?: string;
  children: (shown: T[]) => ComponentChildren;
}

/** Lists have what is most pressing first, and a search. So thousands of rows need not be drawn. */
export function Paged<T>({ name, items, size = 100, what, children }: PagedProps<T>) {
  const key = `${useLocation().path} ${name}`;
  const [own, setOwn] = useState({ limit: size });
  const limit = name ? (limits.get(key) ?? size) : own.limit;
  const setLimit = (more: number) => {
    if (name) limits.set(key, more);
    setOwn({ limit: more });
  };
  return (
    <>
      {children(items.slice(0, limit))}
      {items.length > limit && (
        <p class="more">
          <button type="button" onClick={() => setLimit(limit * 2)}>
            Show {Math.min(limit, items.length - limit)} more{what && ` ${what}`}
          </button>
          <span class="quiet">
            {limit} of {items.length}
          </span>
        </p>
      )}
    </>
  );
}
