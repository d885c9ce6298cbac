/**
 * The harness of the integration tests: a real control plane, a real Git server and the built program.
 *
 *   const cluster = useCluster();
 *
 *   test('a pushed change goes live', async () => {
 *     const controller = await cluster.startController();
 *     const namespace = await cluster.createNamespace();
 *     const repository = await cluster.createRepository(filesOf([configMap('a')]));
 *     const track = await cluster.createTrack({ namespace, repository });
 *     await cluster.waitReady(track);
 *     await cluster.sync(track, await repository.commit(filesOf([configMap('a', { key: 'new' })])));
 *     expect((await cluster.client.get(ref('ConfigMap', namespace, 'a'))).data).toEqual({ key: 'new' });
 *     await cluster.waitUnfenced(track);
 *     await cluster.expectQuiet({ namespace });
 *     expect(controller.errors(namespace)).toEqual([]);
 *   });
 *
 * `useCluster({ crds, controllers, apiServerArgs, controllerManagerArgs })` gives a file, or a describe, one
 * cluster, which is usable from `beforeAll` on. Objects stay from test to test, so take a new namespace for
 * each. The API server may have served an earlier file, and was then reset (pool/). `crds` and `apiServerArgs`
 * cost a start of their own. Every status of every track goes through conditions.ts, and a contradiction
 * fails the file.
 *
 * Objects (hack/control-plane/client.ts). A manifest, a live object or `ref(kind, namespace, name)` names one.
 *   cluster.client.get | find | list | create | apply | patch | patchStatus | delete | watch | request
 *   cluster.kubectl(args, input?)            its output; rejects when it fails
 *   cluster.createNamespace(prefix?)         its name
 *   cluster.waitFor(ref), .waitGone(ref)
 *   cluster.uids(ref(kind, namespace))       { name: uid }, to show that objects survived
 *   Builders (manifests.ts): manifest, configMap, secret, deployment, job, service, crd, merge, toYaml, filesOf
 *
 * Git (hack/git-server.ts)
 *   cluster.createRepository(files?, { auth }?)   { url, dir, commit(files, message?), git(...args) }
 *   cluster.git.requests, cluster.git.intercept
 *
 * Tracks (tracks.ts). The waits return the live object, and ignore a status about an older spec or request.
 *   cluster.createTrack({ namespace, repository, name, labels, annotations, ...spec })   or gitTrack({ … })
 *   cluster.waitReady(track, revision?)
 *   cluster.waitCondition(trackOrChild, 'Ready', { status: 'False', reason: 'PruneHeld', message: /approve/ })
 *   cluster.requestSync(track), cluster.sync(track, revision?)   the latter also waits for Ready
 *   cluster.waitUnfenced(track)              the fence comes down 2 s after the last attach
 *
 * The program (controller.ts). A controller that a test starts is killed after that test; one from
 * `beforeAll` serves the whole file. A failed test prints the log.
 *   cluster.startController({ args, env, kubeconfig, ready })
 *   controller.logs, .lines, .errors(text?), .metrics(name?, labels?), .probe(path)
 *   controller.stop(), .kill(), .exited()    the exit code or signal
 *   controller.start(changes?), .restart(changes?)
 *   cluster.runGittrack(args, { input, env, cwd })   as the admin; plain `runGittrack` has no cluster
 *   cluster.callGittrack(args, { env, cwd })         the same in a shared process, for many commands (warm-program.ts)
 *
 * The control plane (hack/control-plane/index.ts)
 *   const requests = cluster.audit(USERS.controller); …; requests().filter(isWrite)
 *   cluster.expectQuiet({ ms, namespace, user, except })   no write for 2 s, Leases aside
 *   cluster.apiServer, cluster.controllerManager     .stop(), .start(), .restart()
 *   cluster.writeKubeconfig({ server, token, namespace }), .serviceAccountToken(namespace, name)
 *   cluster.server, .ca, .key                        with these, a proxy can stand in for the server
 *   cluster.installCrds()
 *   const restore = await cluster.backUpEtcd()       only in a file with `apiServerArgs`
 *
 * `eventually(check, { timeout })` retries until `check` neither throws nor returns false, for 60 s.
 * kubectl, kustomize, helm, promtool and sshd are on the PATH of every test.
 */
export { ApiError, Client, isWrite, USERS } from '../../hack/control-plane/index.ts';
export { eventually } from '../../hack/eventually.ts';
export { reservePort } from '../../hack/processes/ports.ts';
export { useCluster } from './cluster.ts';
export { conditionOf } from './conditions.ts';
export * from './manifests.ts';
export { runGittrack } from './program.ts';
export { gitTrack } from './tracks.ts';
export { callGittrack } from './warm-program.ts';

/** True under `npm run soak`, where a test runs all its rounds and has hours to do so. */
export const soak = process.env.GITTRACK_SOAK === '1';
