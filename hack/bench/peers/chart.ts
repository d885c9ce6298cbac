// Draws the figures beside the peers as groups of bars. Each group has its own scale.
import { type Figures, rounded } from '../figures.ts';
import { CONTENDERS, PeerFigure } from './scenarios.ts';

const GROUPS = [
  ['First sync of 1,000 objects, until live', 'peers-1000', PeerFigure.live],
  ['The same for 400 objects, 25 ms away', 'peers-distance', PeerFigure.live],
  ['One changed file among 5,000', 'peers-5000', PeerFigure.change],
  ['Peak memory with 5,000 objects', 'peers-5000', PeerFigure.memory],
  ['Peak memory with 100 charts', 'peers-charts', PeerFigure.memory],
] as const;
const COLOURS = { gittrack: '#1f6feb', Flux: '#8591a1', 'Argo CD': '#c3cad4' };
const [WIDTH, LEFT, LONGEST, LINE] = [640, 84, 460, 20];

export const CHARTED_SCENARIOS = [...new Set(GROUPS.map(([, scenario]) => scenario))];

export function drawChart(results: ReadonlyMap<string, Figures>): string {
  const shapes: string[] = [];
  let y = 26;
  for (const [title, scenario, figure] of GROUPS) {
    const bars = CONTENDERS.flatMap((name) => {
      const found = results.get(scenario)?.get(`${figure}: ${name}`);
      return found ? { name, ...found } : [];
    });
    const greatest = Math.max(...bars.map(({ median }) => median));
    shapes.push(`<text x="16" y="${(y += 1.5 * LINE)}" font-weight="600">${title}</text>`);
    for (const { name, median, unit } of bars) {
      const width = Math.max(Math.round((median / greatest) * LONGEST), 2);
      shapes.push(
        `<text x="16" y="${(y += LINE)}">${name}</text>`,
        `<rect x="${LEFT}" y="${y - 13}" width="${width}" height="${LINE - 3}" fill="${COLOURS[name]}"/>`,
        `<text x="${LEFT + width + 8}" y="${y}">${rounded(median)} ${unit}</text>`,
      );
    }
  }
  const height = y + LINE;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" font-family="sans-serif" font-size="13" fill="#1f2328">`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    '<text x="16" y="26" font-size="15" font-weight="600">The same work on one control plane. Shorter is better.</text>',
    ...shapes,
    '</svg>\n',
  ].join('\n');
}
