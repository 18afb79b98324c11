<?php

namespace Abovefold;

defined('ABSPATH') || exit;

/** Queues the posts that a change in WordPress touches. */
final class Changes
{
    public static function hook(): void
    {
        add_action('transition_post_status', [self::class, 'saved'], 10, 3);
        add_action('deleted_post', fn($id, $post) => self::saved('', $post->post_status, $post), 10, 2);
        add_action('post_updated', [self::class, 'retyped'], 10, 3);
        // The block editor stores terms and the picture after the post.
        add_action('wp_after_insert_post', [self::class, 'touched']);
        add_action('set_object_terms', [self::class, 'touched']);
        add_action('deleted_term_relationships', [self::class, 'touched']);
        foreach (['added', 'updated', 'deleted'] as $verb) {
            add_action("{$verb}_post_meta", [self::class, 'meta'], 10, 3);
        }
        add_action('delete_attachment', [self::class, 'picture']);
        add_action('edited_term', [self::class, 'term'], 10, 3);
        add_action('profile_update', [self::class, 'author'], 10, 2);
        add_action('deleted_user', fn($id, $heir) => $heir && self::posts_by($heir), 10, 2);
        foreach (['home', 'permalink_structure'] as $option) {
            add_action("update_option_$option", [Queue::class, 'add_archive']);
        }
        add_action('add_option_' . Settings::OPTION, fn() => self::settings([], []));
        add_action('update_option_' . Settings::OPTION, [self::class, 'settings'], 10, 2);
    }

    /** Runs on every save, whether or not the status changes. */
    public static function saved($new, $old, $post): void
    {
        $shown = fn($status) => $status === 'future' || is_post_status_viewable($status);
        if (Settings::is_article($post) && ($shown($new) || $shown($old))) {
            Queue::add($post->ID);
        }
    }

    public static function retyped($id, $after, $before): void
    {
        if ($after->post_type !== $before->post_type) {
            self::saved('', $before->post_status, $before);
        }
    }

    public static function touched($id): void
    {
        if ($id && Article::is_public(get_post($id))) {
            Queue::add((int) $id);
        }
    }

    public static function meta($meta_id, $id, $key): void
    {
        if ($key === '_thumbnail_id') {
            self::touched($id);
        } elseif ($key === '_wp_attachment_metadata' && !doing_action('added_post_meta')) {
            self::picture($id);
        }
    }

    public static function picture($id): void
    {
        global $wpdb;
        $users = "SELECT post_id FROM $wpdb->postmeta WHERE meta_key = '_thumbnail_id' AND meta_value = %s";
        array_map([self::class, 'touched'], $wpdb->get_col($wpdb->prepare($users, $id)));
    }

    public static function term($id, $term_taxonomy_id, $taxonomy): void
    {
        global $wpdb;
        if ($taxonomy === 'category' || $taxonomy === 'post_tag') {
            $terms = implode(',', array_map('intval', [$id, ...get_term_children($id, $taxonomy)]));
            Queue::add_where(
                "ID IN (SELECT object_id FROM $wpdb->term_relationships
                JOIN $wpdb->term_taxonomy USING (term_taxonomy_id) WHERE term_id IN ($terms))"
            );
        }
    }

    public static function author($id, $before): void
    {
        if (get_the_author_meta('display_name', $id) !== $before->display_name) {
            self::posts_by($id);
        }
    }

    private static function posts_by($id): void
    {
        Queue::add_where('post_author = ' . (int) $id);
    }

    public static function settings($old, $new): void
    {
        delete_option(Delivery::SLOTS);
        Queue::add_archive();
        foreach (array_diff($old['post_types'] ?? [], $new['post_types'] ?? []) as $type) {
            Queue::add_type($type);
        }
    }
}
