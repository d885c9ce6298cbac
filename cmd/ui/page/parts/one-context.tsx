import type { ComponentChildren } from 'preact';
import { useQuery } from '../app/addresses.ts';
import { Choice, Search } from './filters.tsx';
import { Callout } from './notice.tsx';

interface Props<Cluster> {
  title: string;
  subtitle: string;
  searchLabel: string;
  clusters: Cluster[];
  children: (cluster: Cluster) => ComponentChildren;
}

/** The frame of a screen that shows one context at a time. */
export function OneContext<Cluster extends { context: string; note?: string | undefined }>({
  title,
  subtitle,
  searchLabel,
  clusters,
  children,
}: Props<Cluster>) {
  const { context } = useQuery().parameters;
  const cluster = clusters.find((other) => other.context === context) ?? clusters[0];
  return (
    <>
      <div class="toolbar">
        <div class="title">
          <h1>{title}</h1>
          <span class="quiet">{subtitle}</span>
        </div>
        <Search label={searchLabel} />
        {clusters.length > 1 && (
          <Choice
            name="context"
            label="Context"
            options={clusters.map((other) => other.context)}
            chosen={cluster?.context}
          />
        )}
      </div>
      {cluster?.note && <Callout tone="idle">{cluster.note}</Callout>}
      {cluster && children(cluster)}
    </>
  );
}
