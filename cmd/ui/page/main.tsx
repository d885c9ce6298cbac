import { render } from 'preact';
import { LocationProvider, Route, Router } from 'preact-iso';
import { keepToken } from './app/server.ts';
import { Shell } from './app/shell.tsx';
import { Notice } from './parts/notice.tsx';
import { DependenciesScreen } from './screens/dependencies.tsx';
import { OverviewScreen } from './screens/overview/screen.tsx';
import { PipelinesScreen } from './screens/pipelines.tsx';
import { ResourceScreen } from './screens/resource/screen.tsx';
import { TrackScreen } from './screens/track/screen.tsx';

const NoSuchPage = () => (
  <Shell title="No such page">
    <Notice tone="idle" title="There is no such page" isPage>
      <a href="/">Show all tracks</a>
    </Notice>
  </Shell>
);

keepToken();
addEventListener('hashchange', keepToken);

render(
  <LocationProvider>
    <Router>
      <Route path="/" component={OverviewScreen} />
      <Route path="/pipelines" component={PipelinesScreen} />
      <Route path="/dependencies" component={DependenciesScreen} />
      <Route path="/tracks/:context/:namespace/:name/:tab?" component={TrackScreen} />
      <Route
        path="/tracks/:context/:namespace/:name/resources/:childNamespace/:child/:tab?"
        component={ResourceScreen}
      />
      <Route default component={NoSuchPage} />
    </Router>
  </LocationProvider>,
  document.body,
);
