// The page's server-rendered markup is the test's. `hydrate()` takes it over, when the test says.
import { hydrateRoot } from "react-dom/client";
import { TopStories } from "./TopStories.jsx";

const stories = (numbers) =>
  numbers.map((n) => ({ id: `a${n}`, url: `/story/${n}`, title: `Story ${n}` }));
window.failures = [];
window.hydrate = () => {
  const root = hydrateRoot(document.querySelector("main"), <TopStories stories={stories([1, 2, 3, 4, 5])} />, {
    onRecoverableError: (error) => failures.push(error.message),
  });
  window.show = (numbers) => root.render(<TopStories stories={stories(numbers)} />);
};
