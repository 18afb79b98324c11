<?php

namespace Abovefold;

defined('ABSPATH') || exit;

/**
 * Turns comments that were left where each post began into the snippet's attributes. This waits
 * for the whole page: a classic loop's container is printed before the loop starts, and some
 * lists are rendered but never shown.
 */
final class Marks
{
    const COMMENT = '/<!--abovefold (\d+) (\d+)-->/';
    const PICKS = 3; // of a new slot

    private static array $lists = [];
    private static array $posts = [];

    /** `$named` if an editor chose the name; otherwise lists that share one are numbered. */
    public static function new_list(string $name, bool $named, bool $main, bool $block): int
    {
        return array_push(self::$lists, compact('name', 'named', 'main', 'block')) - 1;
    }

    /** The comment to print before a post, or without one, after the list. */
    public static function comment(int $list, ?\WP_Post $post = null): string
    {
        if (Article::is_public($post) && $post->post_status !== 'future') {
            // Read now, since filters may not buffer output once the page is being sent.
            self::$posts[$post->ID] = ['url' => get_permalink($post), 'title' => get_the_title($post)];
        }
        return sprintf('<!--abovefold %d %d-->', $list, $post->ID ?? 0);
    }

    public static function apply(string $html): string
    {
        if (!preg_match_all(self::COMMENT, $html, $comments, PREG_SET_ORDER | PREG_OFFSET_CAPTURE)) {
            return $html;
        }
        try {
            $attributes = self::attributes($html, $comments);
        } catch (\Throwable $error) {
            error_log("Abovefold left a page unmarked: $error");
            $attributes = [];
        }
        ksort($attributes);
        $marked = '';
        $done = 0;
        foreach ($attributes as $at => $text) {
            $marked .= substr($html, $done, $at - $done) . $text;
            $done = $at;
        }
        return preg_replace(self::COMMENT, '', $marked . substr($html, $done));
    }

    /** The texts to insert, by offset. */
    private static function attributes(string $html, array $comments): array
    {
        $all = Elements::of($html);
        $lists = $ends = [];
        $next = strlen($html); // a loop that was left or rewound has no comment at its end
        foreach (array_reverse($comments) as [[, $start], [$list], [$id]]) {
            $inside = Elements::between($all, $start, $ends[$list] ?? $next);
            $ends[$list] = $next = $start;
            if (isset(self::$lists[$list], self::$posts[$id]) && $card = self::card($html, $inside, self::$posts[$id]['url'])) {
                $lists[$list][$id] = $card;
            }
        }
        $starts = array_flip(array_column(array_merge(...$lists), 'start'));
        $lists = array_filter($lists, fn($cards) => !self::is_within(reset($cards), $starts));
        uksort($lists, fn($a, $b) => [!self::$lists[$a]['main'], $a] <=> [!self::$lists[$b]['main'], $b]);

        $attributes = $sizes = [];
        $place = fn($element) => $element->start + 1 + strlen($element->name);
        $taken = array_column(array_filter(self::$lists, fn($list) => $list['named']), 'name');
        foreach ($lists as $list => $cards) {
            $container = self::container($cards);
            // A theme's own marks stand. Of two loops in one container, only the first can be a slot.
            $tags = $container ? implode(array_map(fn($one) => Elements::tag($html, $one), [$container, ...$cards])) : '';
            if (!$container || isset($attributes[$place($container)]) || strpos($tags, 'data-abovefold-') !== false) {
                continue;
            }
            ['name' => $name, 'named' => $named] = self::$lists[$list];
            for ($number = 2; !$named && in_array($name, $taken, true); $number++) {
                $name = self::$lists[$list]['name'] . "-$number";
            }
            $taken[] = $name;
            $sizes[$name] = min(count($cards), self::PICKS);
            $attributes[$place($container)] = ' data-abovefold-slot="' . esc_attr($name) . '"'
                . (self::$lists[$list]['block'] ? ' data-abovefold-alike' : ''); // one template makes its cards
            foreach ($cards as $id => $card) {
                $attributes[$place($card)] = " data-abovefold-article=\"$id\"";
                $inside = Elements::between($all, $card->inner, $card->end);
                if ($headline = self::headline($html, $inside, self::$posts[$id]['title'])) {
                    $attributes[$place($headline)] = ' data-abovefold-title';
                }
            }
        }
        Delivery::want_slots($sizes);
        return $attributes;
    }

    /** The first whole element that holds the post's link or class, so not an advertisement. */
    private static function card(string $html, array $elements, string $url): ?object
    {
        foreach ($elements as $element) {
            $whole = html_entity_decode(substr($html, $element->start, $element->end - $element->start));
            if (strpos($whole, $url) !== false || preg_match('/["\s]post-\d+["\s]/', Elements::tag($html, $element))) {
                return $element;
            }
        }
        return null;
    }

    /** A list inside another's card is part of that card. */
    private static function is_within(object $element, array $starts): bool
    {
        return $element->parent && (isset($starts[$element->parent->start]) || self::is_within($element->parent, $starts));
    }

    private static function container(array $cards): ?object
    {
        $first = min(array_column($cards, 'start'));
        $container = reset($cards)->parent; // of the last card
        while ($container && $container->start >= $first) {
            $container = $container->parent;
        }
        return $container;
    }

    /** The innermost link or heading whose text is the title, or failing that any such element. */
    private static function headline(string $html, array $elements, string $title): ?object
    {
        $letters = fn($text) => preg_replace('/[^\pL\pN]+/u', '', Article::plain($text));
        $wanted = $letters($title);
        $same = array_filter($elements, fn($one) => $wanted && $letters(Elements::inner($html, $one)) === $wanted);
        $headings = array_filter($same, fn($one) => preg_match('/^h[1-6]$/', $one->name));
        $found = reset($headings) ?: reset($same);
        foreach ($same as $one) {
            if ($one->parent === $found && ($found->name !== 'a' || !$headings)) {
                $found = $one;
            }
        }
        return $found ?: null;
    }
}
