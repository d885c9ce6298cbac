/** What the map has for the key. Where it has nothing, that is made and kept. */
export function remembered<K, V>(known: Map<K, V>, key: K, make: () => V): V {
  const value = known.get(key) ?? make();
  known.set(key, value);
  return value;
}

/** Computes once for each object, which must never change. The result lasts as long as the object does. */
export function memoized<K extends object, V>(compute: (object: K) => V): (object: K) => V {
  const known = new WeakMap<K, V>();
  return (object) => {
    let value = known.get(object);
    if (value === undefined) known.set(object, (value = compute(object)));
    return value;
  };
}
