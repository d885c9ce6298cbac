import type { ComponentChildren } from 'preact';

interface Tab {
  href: string;
  label: ComponentChildren;
  isCurrent: boolean;
  count?: number | undefined;
}

interface TabsProps {
  label: string;
  tabs: Tab[];
  look?: 'tabs' | 'segments';
}

/** Each is a link, so it has an address and a place in the history. */
export const Tabs = ({ label, tabs, look = 'tabs' }: TabsProps) => (
  <nav class={look} aria-label={label}>
    {tabs.map((tab, index) => (
      <a key={index} href={tab.href} aria-current={tab.isCurrent ? 'true' : undefined}>
        {tab.label} {tab.count !== undefined && <span class="count">{tab.count}</span>}
      </a>
    ))}
  </nav>
);

export const Trail = ({ steps }: { steps: [label: string, href: string][] }) => (
  <nav class="trail" aria-label="Breadcrumb">
    {steps.map(([label, href]) => (
      <a key={href} href={href}>
        {label}
      </a>
    ))}
  </nav>
);
