// What `diff --base` asks the git program about the user's checkout.
import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { runGit } from '../../../internal/sources/git/checkout.ts';
import { isSameReference } from '../../../internal/sources/git/references.ts';
import { repositoryKey } from '../../../internal/sources/git/url.ts';
import { messageOf } from '../../../internal/text.ts';

/** For a question to which git says no by its exit status 1. */
function ifNone(error: unknown): undefined {
  if (error instanceof Error && error.cause === 1) return undefined;
  throw error;
}

export class Checkout {
  private constructor(readonly root: string) {}

  static async at(path: string): Promise<Checkout> {
    if (!existsSync(path)) throw new Error(`--path ${path} is not a folder`);
    const root = await runGit(path, ['rev-parse', '--show-toplevel']).catch((error: unknown) => {
      throw new Error(`--base needs a Git checkout: run it in one, or pass --path (${messageOf(error)})`);
    });
    return new Checkout(await realpath(root));
  }

  /** The id of the commit or tree that `--base` names. `A...` and `A...HEAD` are where HEAD left A, as for `git diff`. */
  async resolveBase(ref: string): Promise<string> {
    const [, forkedFrom] = /^(.+)\.\.\.(HEAD)?$/.exec(ref) ?? [];
    const named = await this.#resolve(forkedFrom ?? ref);
    const id = named && forkedFrom ? await this.#ask('merge-base', named, 'HEAD') : named;
    const found = id && ((await this.#resolve(`${id}^{commit}`)) ?? (await this.#resolve(`${id}^{tree}`)));
    if (found) return found;
    throw new Error(
      `--base ${ref} names no commit of this checkout: check its spelling, or fetch it. A shallow clone may lack it`,
    );
  }

  /** Whether the base has commits that HEAD lacks. A shallow clone cannot tell. */
  async isBehind(base: string): Promise<boolean> {
    const common = await this.#ask('merge-base', base, 'HEAD').catch(() => undefined);
    return common !== undefined && common !== base;
  }

  /** The branch that a ref such as `origin/main~2` starts from. */
  async branchOf(ref: string): Promise<string | undefined> {
    const start = ref.replace(/([~^]|\.\.\.).*/s, '');
    const names = await this.#ask(
      'rev-parse',
      '--verify',
      '--quiet',
      '--symbolic-full-name',
      '--end-of-options',
      start,
    ).catch(() => undefined);
    return /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec(names ?? '')?.[1];
  }

  /** The names of the remotes, by the `repositoryKey` of their URLs. */
  async remotes(): Promise<Map<string, string>> {
    const settings = (await this.#ask('config', '--get-regexp', '^remote\\..*\\.url$')) ?? '';
    return new Map(
      [...settings.matchAll(/^remote\.(.+)\.url (.+)/gm)].map(([, name = '', url = '']) => [
        repositoryKey(url),
        name,
      ]),
    );
  }

  /** The commit of a track's reference as it was last fetched, if the checkout has it. */
  async commitAt(reference: string, remote = 'origin'): Promise<string | undefined> {
    if (/^[\da-f]{40}$/i.test(reference)) return this.#resolve(`${reference}^{commit}`);
    const prefix = `refs/remotes/${remote}/`;
    const refs = (await this.#ask('for-each-ref', '--format=%(refname)', 'refs/tags/', prefix)) ?? '';
    const [ref, other] = refs
      .split('\n')
      .filter((name) => name && isSameReference(name.replace(prefix, 'refs/heads/'), reference));
    return ref && !other ? this.#resolve(`${ref}^{commit}`) : undefined;
  }

  /** The files with this text in them: of a commit, or with none of the working tree. */
  async filesWith(text: string, commit: string | undefined, ...patterns: string[]): Promise<string[]> {
    const grep = async (...where: string[]) =>
      (
        (await this.#ask(
          'grep',
          '-lzF',
          '--no-color',
          '--no-recurse-submodules',
          '-e',
          text,
          ...where,
          '--',
          ...patterns,
        )) ?? ''
      )
        .split('\0')
        .filter(Boolean);
    if (commit) return (await grep(commit)).map((name) => name.slice(commit.length + 1));
    // The second leaves out a tracked file that is ignored.
    return [...new Set([...(await grep()), ...(await grep('--untracked'))])];
  }

  /** `blob` or `tree`. Undefined where the commit has nothing at that path. */
  async typeAt(commit: string, path: string): Promise<string | undefined> {
    const id = await this.#resolve(`${commit}:${path}`);
    return id && this.#ask('cat-file', '-t', id);
  }

  read(commit: string, file: string): Promise<string> {
    return runGit(this.root, ['cat-file', 'blob', `${commit}:${file}`]);
  }

  async isTracked(file: string): Promise<boolean> {
    return Boolean(await this.#ask('--literal-pathspecs', 'ls-files', '--', file));
  }

  #resolve(ref: string): Promise<string | undefined> {
    return this.#ask('rev-parse', '--verify', '--quiet', '--end-of-options', ref);
  }

  #ask(...args: string[]): Promise<string | undefined> {
    return runGit(this.root, args).catch(ifNone);
  }
}
