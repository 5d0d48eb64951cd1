const MARKUP = `
  <style>
    :host { display: block; max-width: 30rem; margin: auto; padding: 1rem; }
    * { box-sizing: border-box; }
    header { display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: baseline; }
    article { background: #fff; color: #14213d; border-radius: 1rem; padding: 1rem; text-align: center; }
    #question, #answer { font-size: 1.6rem; white-space: pre-wrap; overflow-wrap: anywhere; }
    #answer { border-top: 1px solid; padding-top: 1rem; }
    button { font: inherit; padding: .8rem 1.2rem; border: 0; border-radius: 2rem; background: #fca311; color: #000; }
    label { display: block; margin: .8rem 0; }
    textarea { display: block; width: 100%; font: inherit; resize: vertical; }
  </style>
  <header><h1>Flashcards</h1><span id="left" role="status"></span> <span id="known" role="status"></span></header>
  <article>
    <div aria-live="polite"><p id="question"></p><p id="answer"></p></div>
    <button id="show">Show answer</button>
    <button id="knew">Knew it</button>
    <button id="again">Again</button>
  </article>
  <form>
    <h2>New card</h2>
    <label>Front <textarea name="front" rows="2"></textarea></label>
    <label>Back <textarea name="back" rows="2"></textarea></label>
    <button>Add card</button>
    <p id="error" role="alert"></p>
  </form>`;

class CardDrill extends HTMLElement {
  #deck = JSON.parse(localStorage.getItem('card-drill')) ?? { pile: [], known: 0 };
  #revealed = false;

  constructor() {
    super();
    this.attachShadow({ mode: 'open' }).innerHTML = MARKUP;
    this.#part('show').onclick = () => this.#reveal();
    this.#part('knew').onclick = () => this.#next(true);
    this.#part('again').onclick = () => this.#next(false);
    this.shadowRoot.querySelector('form').onsubmit = (event) => this.#add(event);
  }

  connectedCallback() { this.#render(); }

  #part(id) { return this.shadowRoot.getElementById(id); }

  #add(event) {
    event.preventDefault();
    const { front, back } = event.target.elements;
    const blank = [front, back].find((side) => !side.value.trim());
    this.#part('error').textContent = blank ? 'A card needs text on both sides.' : '';
    (blank ?? front).focus();
    if (blank) return;
    this.#deck.pile.push({ front: front.value.trim(), back: back.value.trim() });
    event.target.reset();
    this.#save();
  }

  #reveal() {
    this.#revealed = true;
    this.#render();
    this.#part('knew').focus();
  }

  #next(knewIt) {
    const card = this.#deck.pile.shift();
    if (knewIt) this.#deck.known += 1;
    else this.#deck.pile.push(card);
    this.#revealed = false;
    this.#save();
    this.#part('show').focus();
  }

  #save() {
    localStorage.setItem('card-drill', JSON.stringify(this.#deck));
    this.#render();
  }

  #render() {
    const { pile, known } = this.#deck;
    this.#part('left').textContent = `To learn: ${pile.length}`;
    this.#part('known').textContent = `Known: ${known}`;
    this.#part('question').textContent = pile[0]?.front ?? 'The pile is empty.';
    this.#part('answer').textContent = this.#revealed ? pile[0].back : '';
    this.#part('show').hidden = this.#revealed || !pile.length;
    for (const id of ['answer', 'knew', 'again']) this.#part(id).hidden = !this.#revealed;
  }
}

customElements.define('card-drill', CardDrill);
