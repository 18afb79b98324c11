// Finding, filling and moving cards.

const _cardsOf = (_element) =>
  _all(_element, _CARD).filter(
    (_card) => _card.parentNode.closest(_CARD + "," + _SLOT) == _element,
  );
const _contents = (_element) => _attribute(_element, "token") + _cardsOf(_element).map(_idOf);
const _longestLink = (root) => _all(root, "a").sort((a, b) => _textLength(b) - _textLength(a))[0];
const _headline = (_card) => {
  const _element = _one(_card, `[${_PREFIX}title]`) || _one(_card, "h1,h2,h3,h4,h5,h6") || _card;
  return _longestLink(_element) || _element;
};

const _write = (_card, article, _withImage) => {
  const _element = _headline(_card);
  const _image = _one(_card, "img");
  _element.replaceChildren(
    ...[..._element.children].filter((child) => !_textLength(child)),
    article.title,
  );
  if (_image && _withImage) {
    _all(_card, "picture source").map((_source) => _source.remove());
    _image.removeAttribute("srcset");
    _image.src = article.image_url;
  }
};

const _build = (_template, article) => {
  const _card = document.importNode(_template.content.firstElementChild, true);
  _card.setAttribute(_PREFIX + "article", article.id);
  for (const _element of [_card, ..._all(_card, "*")]) {
    if (_element.matches("a:not([href]),a[href=''],a[href='#']")) _element.href = article.url;
    if (_element.matches("img:not([src])") && !article.image_url) _element.remove();
    if (_attribute(_element, "section") != null) _element.textContent = article.section;
  }
  _write(_card, article, article.image_url);
  return _card;
};

// Cards trade places; headings and advertisements between them stay where they are.
const _arrange = ({ _element, _template }, { articles, withdrawn = [] }, observe) => {
  const _cards = _cardsOf(_element);
  const { height } = getComputedStyle(_element);
  const _before = _element.offsetHeight;
  let _order = _cards.filter((_card) => !withdrawn.includes(_idOf(_card)));
  if (!observe && articles.length) {
    const _front = articles.flatMap((article) => {
      if (_template) return _build(_template, article);
      const _card = _order.find((_card) => _idOf(_card) == article.id);
      if (_card && article.variant != null) _write(_card, article, article.variant_image);
      return _card || [];
    });
    _order = _template ? _front : [...new Set([..._front, ..._order])];
  }
  if (_order.length != _cards.length || _order.some((_card, index) => _card != _cards[index])) {
    const _places = _cards.map((_card) => {
      const _place = new Text();
      _card.replaceWith(_place);
      return _place;
    });
    (_places[_places.length - 1] || _template).after(..._order.slice(_places.length));
    _places.map((_place, index) => _place.replaceWith(_order[index] || ""));
  }
  if (_element.offsetHeight < _before && _onScreen(_element)) _element.style.minHeight = height;
};

const _onScreen = (_element) => {
  const { top, bottom } = _element.getBoundingClientRect();
  return _shown() && bottom > 0 && top < innerHeight;
};

// A takedown also reaches a page that it is too late to rearrange, without moving anything.
const _takeDown = (_group, reply) =>
  _group.map(({ _element, name }) =>
    _cardsOf(_element).map((_card) => {
      if (reply.slots?.[name]?.withdrawn?.includes(_idOf(_card))) {
        _card.style.visibility = "hidden";
        _picked.delete(_card);
      }
    }),
  );
