// A panel for the Query Loop and Latest Posts blocks. The choice is kept as a CSS class, so a
// block stays valid without the plug-in.
(({ blockEditor, components, element, hooks, i18n }) => {
  const { createElement, Fragment } = element;
  const { __ } = i18n;
  const OFF = "abovefold-off";
  const SLOT = "abovefold-slot-";

  const Panel = ({ attributes, setAttributes }) => {
    const classes = (attributes.className || "").split(/\s+/).filter(Boolean);
    const others = classes.filter((name) => name != OFF && !name.startsWith(SLOT));
    const choose = (choice) => setAttributes({ className: [...others, choice].join(" ").trim() });
    const off = classes.includes(OFF);
    return createElement(
      components.PanelBody,
      { title: "Abovefold" },
      createElement(components.ToggleControl, {
        label: __("Leave this list alone", "abovefold"),
        checked: off,
        onChange: (checked) => choose(checked ? OFF : ""),
      }),
      !off &&
        createElement(components.TextControl, {
          label: __("Slot name", "abovefold"),
          help: __("With a name, Abovefold arranges this list wherever it appears. Without one, Settings → Abovefold decides.", "abovefold"),
          value: classes.find((name) => name.startsWith(SLOT))?.slice(SLOT.length) || "",
          onChange: (typed) => {
            const name = typed.replace(/[^\w-]/g, "-").replace(/^[_-]+/, "").slice(0, 64);
            choose(name && SLOT + name);
          },
        }),
    );
  };

  hooks.addFilter("editor.BlockEdit", "abovefold/slot", (Edit) => (props) =>
    createElement(
      Fragment,
      null,
      createElement(Edit, props),
      ["core/query", "core/latest-posts"].includes(props.name) &&
        createElement(blockEditor.InspectorControls, null, createElement(Panel, props)),
    ),
  );
})(window.wp);
