// A slot in React, rendered on the server or not.
import { useEffect } from "react";

export function TopStories({ stories }) {
  const ids = stories.map((story) => story.id).join();
  // The snippet leaves the list alone until React has taken it over.
  useEffect(() => void (window.abovefold ||= []).push(["refresh"]), [ids]);
  // With the key, other stories get a new list, not an edit of the rearranged one.
  return (
    <ul key={ids} data-abovefold-slot="top" data-abovefold-wait="">
      {stories.map((story) => (
        <li key={story.id} data-abovefold-article={story.id}>
          <a href={story.url}>{story.title}</a>
        </li>
      ))}
    </ul>
  );
}
