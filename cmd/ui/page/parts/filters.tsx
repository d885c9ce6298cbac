// Controls whose values are in the address.
import { useEffect, useRef } from 'preact/hooks';
import { useQuery } from '../app/addresses.ts';

/** Whether each word of the search is in one of the texts. */
export function matches(search: string | undefined, ...texts: (string | undefined)[]): boolean {
  if (!search) return true;
  const all = texts.join(' ').toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}

export function Search({ label }: { label: string }) {
  const { parameters, replace } = useQuery();
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const focus = (event: KeyboardEvent) => {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      input.current?.focus();
    };
    addEventListener('keydown', focus);
    return () => removeEventListener('keydown', focus);
  }, []);
  return (
    <span class="search">
      <input
        ref={input}
        type="search"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        value={parameters.q ?? ''}
        onInput={(event) => replace({ q: event.currentTarget.value })}
      />
      <kbd aria-hidden="true">/</kbd>
    </span>
  );
}

interface ChoiceProps {
  name: string;
  label: string;
  options: string[];
  /** The words for no choice. Without them, the value is `chosen`. */
  all?: string;
  chosen?: string;
}

export function Choice({ name, label, options, all, chosen }: ChoiceProps) {
  const { parameters, replace } = useQuery();
  const value = chosen ?? parameters[name] ?? '';
  const values = [...new Set([...options, value])].filter(Boolean);
  return (
    <select
      aria-label={label}
      value={value}
      onChange={(event) => replace({ [name]: event.currentTarget.value })}
    >
      {all && <option value="">{all}</option>}
      {(all ? values.sort() : values).map((option) => (
        <option key={option} value={option}>
          {option}
        </option>
      ))}
    </select>
  );
}
