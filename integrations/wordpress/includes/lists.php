<?php

namespace Abovefold;

defined('ABSPATH') || exit;

/** Decides which lists of posts are slots, and notes where each of their posts begins. */
final class Lists
{
    private static ?int $level = null; // of the page's buffer, from the end of its head on
    private static int $blocks = 0; // being rendered, whose loops are not classic ones
    private static array $loops = []; // the classic loops that are running, by query

    public static function hook(): void
    {
        add_filter('register_block_type_args', [self::class, 'block_type'], 10, 2);
        add_filter('template_include', [self::class, 'start'], PHP_INT_MAX);
    }

    public static function start($template)
    {
        if (!is_search() && !is_paged() && !is_embed() && !is_preview() && !is_customize_preview()) {
            ob_start([Marks::class, 'apply']);
            self::$level = -1;
            add_action('wp_head', fn() => self::$level = ob_get_level(), PHP_INT_MAX);
            add_action('loop_start', [self::class, 'loop_start'], PHP_INT_MAX);
            add_action('the_post', [self::class, 'loop_post'], PHP_INT_MAX, 2);
            add_action('loop_end', [self::class, 'loop_end'], PHP_INT_MIN);
        }
        return $template;
    }

    /** `$choice` is an editor's: a name, false for none, or null to leave it to the settings. */
    private static function open(\WP_Query $query, $choice, bool $block = false): ?int
    {
        // A Query Loop that follows the page may run a copy of its query.
        $main = $query->query_vars === $GLOBALS['wp_the_query']->query_vars;
        if ($query->is_search() || $query->is_paged() || $query->is_singular()) {
            return null;
        }
        $name = apply_filters('abovefold_slot', $choice ?? self::default_name($query, $main), $query);
        if (!is_string($name) || !preg_match('/^[a-z0-9][\w.-]{0,63}$/iD', $name)) {
            return null;
        }
        return Marks::new_list($name, $choice !== null, $main, $block);
    }

    private static function default_name(\WP_Query $query, bool $main): ?string
    {
        // A list by title, or oldest first, is in that order for a reason.
        $order = $query->get('orderby');
        if (!in_array($order, ['', 'date', 'post_date'], true) || strtoupper($query->get('order')) === 'ASC') {
            return null;
        }
        $page = $GLOBALS['wp_the_query'];
        $on = fn($place) => in_array($place, Settings::get('places'), true);
        $slug = fn($text) => preg_match('/^[\w-]{1,50}$/D', $text) ? $text : $page->get_queried_object_id();
        if ($page->is_front_page() || $page->is_home()) {
            return $on('front') ? ($page->is_front_page() ? 'top' : 'latest') : null;
        }
        // Not the sidebar's or footer's lists, which would get a slot for every page.
        if ($page->is_page() && $on('pages') && doing_filter('the_content')) {
            return 'page-' . $slug($page->get_queried_object()->post_name);
        }
        if ($page->is_category() && $on('categories') && $main) {
            return 'section-' . $slug($page->get_queried_object()->slug);
        }
        return null;
    }

    public static function block_type($type, $name)
    {
        if ($name === 'core/query') {
            $type['provides_context']['abovefold/classes'] = 'className';
        } elseif ($name === 'core/post-template' || $name === 'core/latest-posts') {
            $render = $type['render_callback'];
            $type['uses_context'] = array_merge($type['uses_context'] ?? [], ['abovefold/classes']);
            $type['render_callback'] = fn(...$arguments) => self::render($name, $render, $arguments);
        }
        return $type;
    }

    private static function render(string $type, callable $render, array $arguments)
    {
        $query = null;
        $hook = $type === 'core/post-template' ? 'loop_start' : 'the_posts';
        $watch = function (...$values) use (&$query) {
            $query ??= end($values);
            return $values[0];
        };
        add_filter($hook, $watch, 10, 2);
        self::$blocks++;
        try {
            $html = $render(...$arguments);
        } finally {
            self::$blocks--;
            remove_filter($hook, $watch);
        }
        $context = $arguments[2]->context ?? [];
        $page_key = isset($context['queryId']) ? "query-{$context['queryId']}-page" : 'query-page';
        $paged = isset($context['query']) && (int) ($_GET[$page_key] ?? 1) > 1;
        if (self::$level === null || self::$blocks || !$query || $paged) {
            return $html;
        }
        $classes = ($arguments[0]['className'] ?? '') . ' ' . ($context['abovefold/classes'] ?? '');
        preg_match('/(?<!\S)abovefold-(?:off|slot-(\S+))(?!\S)/', $classes, $chosen);
        $list = self::open($query, $chosen ? $chosen[1] ?? false : null, true);
        return $list === null ? $html : self::with_comments($html, $list, $query->posts);
    }

    private static function with_comments(string $html, int $list, array $posts): string
    {
        $all = Elements::of($html);
        $items = array_values(array_filter($all, fn($one) => $one->name === 'li' && $one->parent === $all[0]));
        if (count($items) !== count($posts)) {
            return $html; // another plug-in has changed the list
        }
        $html = substr_replace($html, Marks::comment($list), $all[0]->end, 0);
        foreach (array_reverse($items, true) as $index => $item) {
            $html = substr_replace($html, Marks::comment($list, get_post($posts[$index])), $item->start, 0);
        }
        return $html;
    }

    /** Output that a theme or plug-in captures may be escaped or stored, so it gets no comments. */
    private static function is_printing(): bool
    {
        return !self::$blocks && ob_get_level() === self::$level;
    }

    public static function loop_start($query): void
    {
        if (self::is_printing()) {
            self::$loops[spl_object_id($query)] = ['list' => self::open($query, $query->get('abovefold_slot', null))];
        }
    }

    public static function loop_post($post, $query): void
    {
        // wp_reset_postdata() also announces a post, so each position is taken once.
        $key = spl_object_id($query);
        $loop = self::$loops[$key] ?? null;
        if (isset($loop['list']) && self::is_printing() && $query->current_post > ($loop['position'] ?? -1)) {
            self::$loops[$key]['position'] = $query->current_post;
            echo Marks::comment($loop['list'], $post);
        }
    }

    public static function loop_end($query): void
    {
        $list = self::$loops[spl_object_id($query)]['list'] ?? null;
        unset(self::$loops[spl_object_id($query)]);
        if ($list !== null && self::is_printing()) {
            echo Marks::comment($list);
        }
    }
}
