import { createApp, h } from "vue/dist/vue.esm-bundler.js";
import { createRouter, createWebHistory, RouterView } from "vue-router";
import { followRouter, TopStories } from "./TopStories.js";

const stories = [1, 2, 3, 4, 5].map((n) => ({ id: `a${n}`, url: `/story/${n}`, title: `Story ${n}` }));
window.mount = () => {
  const routes = [
    { path: "/", component: TopStories, props: { stories } },
    { path: "/story/:id", component: { render: () => h("p", "The article") } },
  ];
  const router = createRouter({ history: createWebHistory(), routes });
  followRouter(router);
  createApp(RouterView).use(router).mount("main");
};
