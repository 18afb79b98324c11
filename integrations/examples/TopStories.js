// A slot in Vue, with Vue Router.
import { nextTick, onMounted, onUpdated } from "vue";

const refresh = () => (window.abovefold ||= []).push(["refresh"]);

// Call this once, so that article pages report their reading time.
export const followRouter = (router) => router.afterEach(() => nextTick(refresh));

export const TopStories = {
  props: ["stories"],
  setup() {
    // The snippet leaves the list alone until Vue has taken it over.
    onMounted(refresh);
    onUpdated(refresh);
  },
  // With the key, other stories get a new list, not an edit of the rearranged one.
  template: `
    <ul :key="stories.map((story) => story.id).join()" data-abovefold-slot="top" data-abovefold-wait>
      <li v-for="story in stories" :key="story.id" :data-abovefold-article="story.id">
        <RouterLink :to="story.url">{{ story.title }}</RouterLink>
      </li>
    </ul>`,
};
