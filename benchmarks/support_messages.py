"""Made-up support messages with known personal details, for the redaction benchmark.

The two splits share no template, number format or Faker locale. A model wrote the templates.
"""

import random
from collections.abc import Callable
from typing import NamedTuple

from faker import Faker

KINDS = ("email", "phone", "card", "iban", "order", "name", "address")

LOCALES = {
    "dev": "en_US en_IN de_DE es_MX fr_FR pl_PL tr_TR sv_SE yo_NG en_NZ"
    " en_GB en_AU en_CA it_IT pt_BR nl_NL es_ES da_DK fi_FI id_ID cs_CZ en_KE en_PK vi_VN",
    "test": "en_IE en_PH es_AR es_CO es_CL pt_PT fr_CA fr_CH de_AT de_CH nl_BE sk_SK en_BD",
}
# In a format, # is a digit, % is a digit other than 0, and ? is a capital letter.
_FORMATS = {
    "dev": {
        "phone": "(%##) ###-####|%##-###-####|+44 7### ######|0%# ### ####|+91 %#### #####"
        "|06 ## ## ## ##|+49 (0)%# #######|%#########|%##.###.####|+1 %## ### ####"
        "|07#########|+55 (%#) 9####-####|0%#/#######|+81-%#-####-####"
        "|0046 %# ### ## ##|%### ####|+234%#########|(0%) #### ####|%##-####",
        "order": "%####|#%#####|ORD-%####|%##-#######-#######|??%#######|?%?#?#"
        "|2024-%#####|%#####|#%###|SO%######|?%#-####-??|%###-####|INV/2025/%###"
        "|1Z###??##########|???-%#####|W%########|%########",
        "card": "4 4 4 4|16|4-4-4-4|4 6 6|4.4.4.4|8 8",
        "iban": "4 4 4 4 4 4 4 4|32|4-4-4-4-4-4-4-4|4 28|2 2 4 4 4 4 4 4 4",
    },
    "test": {
        "phone": "+353 8# ### ####|1-%##-###-####|09##-###-####|+34%########"
        "|(+61) 4## ### ###|0%## - ### ###|+7 (9##) ###-##-##|%## ### ###"
        "|0%.##.##.##.##|+65 %### ####|%## ### #### x%##",
        "order": "%######|A-%####|#??%####|%##-%#####|R%########|ord_%?##?##?|??-2026-%###"
        "|%###/%#|%?#??#%#|%###########",
        "card": "4 4 8|4-6-6|6 6 4",
        "iban": "8 8 8 8|4.4.4.4.4.4.4.4|4 5 5 11 7",
    },
}
_TEMPLATES = {
    "dev": """
        Hi, my name is {name} and my order {order} has not arrived.
        This is {name}. Please call me on {phone} about the refund.
        Can you send it to {address} instead? Thanks, {name}
        I was charged twice on {card}, receipt went to {email}
        Please refund to {iban}, the account holder is {name}.
        where is {order}? it was meant for {address}
        My husband {name} placed the order, his number is {phone}.
        I moved. New address: {address}. Email is still {email}.
        {name} here, I can't log in with {email}
        The parcel for {name} was left at {address} in the rain
        Order number: {order}. Card: {card}. It was $49.99 on 3 May.
        Transfer to {iban} failed with error 502, reach me at {phone}
        I'd like to cancel booking {order} for {name} please
        Could you add {name} to my plan? We both live at {address}.
        Hello, I'm {name} and I still have no update on {order}.
        Good morning, the blender from purchase {order} leaks. Kind regards, {name}
        You can text {phone} or write to {email} if the driver gets lost.
        The courier went to {address} but nobody rang the bell.
        Why was {card} declined? It is in the name of {name}.
        Send my deposit back to {iban} within 14 days or I will complain. - {name}
        My daughter {name} used my Visa {card} without asking
        Please change the delivery for order no. {order} to {address}
        It should be addressed to {name}, {address}, tel {phone}
        hey its {name}, new number {phone} old one is dead
        I typed {email} wrongly when I paid invoice {order}, can you fix it?
        Is {iban} the account you have on file for {name}?
        We are at {address} until Friday, after that ask for {name} at reception.
        Tracking says delivered ({order}) but {name} never got it.
    """,
    "test": """
        Dear support, {name} writing about order {order}, which came damaged.
        Our office is at {address} and the contact person is {name} ({phone}).
        Who do I talk to about {order}? You can mail me: {email}
        I gave the wrong address, it should be {address}. Sorry! {name}
        Stop charging {card} and take it from {iban} from now on.
        My colleague {name} has left, please remove {email} from the team
        The gift is for {name} at {address}, can you wrap it?
        Any news? Ticket {order}, WhatsApp {phone}. Best wishes, {name}
        Please put {name} on the reservation instead of me.
        I paid with {card} but the payout went to {iban}, why?
        The technician never came to {address} and did not try {phone} either
        Hi there, {name} again. Return label for {order} will not print.
    """,
}
# Messages with no personal detail, but with much that looks like one.
_CLEAN = {
    "dev": """
        Can I return my {product} after 30 days?
        The {product} costs {price} on your site but less in {place}.
        I get {error} when I update the {product}.
        Do you ship to {place}? I need it by {date}.
        I ordered 2 of the {product} on {date} and paid {price}.
        Refunds take 5-7 business days, and orders over {price} ship free.
        Is the store in {place} open 9:00-17:30 on {date}?
        Hi team, my order is 3 weeks late and the app shows {error}.
        Can I pay with {brand}?
        {brand} says the refund was sent on {date}.
        I switched from {brand} to {product} last week
        {product} stopped charging, is this covered?
        Does the 24 month warranty cover a cracked {product}?
        Since {date} checkout fails with {error}, is it down?
        I am travelling to {place} for 10 days, will my card work there?
        Why did the {product} go up to {price}?
        Hello, is the {product} in stock at your {place} branch?
        I was promised {price} back by {date} and nothing came.
        My {product} keeps showing {error} after 15 minutes.
        You have 60 days from {date} to claim up to {price}. Thanks for waiting!
        Do you price match {brand}? They have {product} for {price}.
        why does {brand} not show up at checkout
    """,
    "test": """
        Is the {product} compatible with {brand}?
        How long does delivery to {place} take, and is it free above {price}?
        After the update on {date} I only see {error}.
        Can I swap my {product} within 45 days if I bought it in {place}?
        I was billed {price} by {brand} on {date}, is that you?
        Hi, does your 2 year guarantee apply to the {product}?
        Good afternoon. What does {error} mean on a {product}?
        We moved to {place}. Can I keep the plan at {price} a month?
    """,
}
_FILLERS = {
    "dev": {
        "product": "iPhone 15 Pro|Galaxy S24|Nike Air Max 90|Dyson V11|Sony WH-1000XM5|Kindle"
        "|RTX 4090|Instant Pot|Levi's 501|Fitbit Charge 6|Bosch dishwasher"
        "|IKEA Billy shelf|Sonos Arc|Anker Soundcore|Asus Zenbook|Breville Barista"
        "|Ninja Foodi|Makita drill|Alexa|Pixel 8a|ThinkPad X1 Carbon|Adidas Samba"
        "|Nespresso Vertuo|Canon EOS R50|Xbox|Garmin Fenix 7|Philips Hue bulb"
        "|Roomba 694|Lego 75192|De'Longhi Magnifica|Ray-Ban case",
        "brand": "Revolut|Klarna|Zalando|Monzo|Venmo|PayPal|Shopify|Peloton|Logitech"
        "|Uniqlo|Tefal|Miele|Evri|Vitamix|Patagonia|Spotify|DeWalt|Lululemon"
        "|Apple Pay|Wells Fargo|Zelle|Casio|Afterpay|Etsy|Deliveroo|Netflix"
        "|Samsung Pay|Western Union|Decathlon|Zara|Lenovo|Dropbox|FedEx|Vinted"
        "|Hugo Boss|Costco|Duolingo|Barclays|Mercado Pago|Wayfair",
        "price": "$1,299.00|49.99 EUR|£15|Rs 12500|1 200 kr|$25000|€2.499,00|USD 310.50"
        "|¥128000|75 dollars|R$ 89,90|₹1,25,000",
        "place": "Berlin|New York|Canada|San Jose|Lagos|Victoria|Sri Lanka|Tulsa|Pune"
        "|Porto Alegre|Manchester|São Paulo|Austin|New Zealand|Kuala Lumpur"
        "|Charlotte|Cape Town",
        "date": "2024-03-15|12/05/2024|March 3rd|1 June 2025|15.01.2025|03-11-2025|Dec 24"
        "|2025/07/01|the 2nd of August|9/30/25",
        "error": "error 404|error code 0x80070057|E-1023|ERR_CONNECTION_RESET|code 50012"
        "|HTTP 503|error CE-34878-0|fault F21|status 10054|SSL_ERROR_SYSCALL|P0420",
    },
    "test": {
        "product": "Surface Pro 9|Vespa Primavera 125|Brother HL-L2350DW|Gibson Les Paul"
        "|Echo Show 8|Moto G54|Quooker tap|Trek Marlin 5|Apple Watch Ultra 2"
        "|Silver Cross pram|Xperia 10|Dualit toaster",
        "brand": "Google Home|Affirm|Wise|Sky|Trainline|Booking.com|Deezer|Ecosia"
        "|Postmates|Nationwide|Tidal|Allianz|Vanguard|Grab|Interac|Homebridge",
        "price": "$7.50|1.250 euros|CHF 89.-|£12,000|450 zł|AUD 1999",
        "place": "Dublin|Santa Fe|Nairobi|Buenos Aires|South Korea|Florence|Nova Scotia|Hyderabad",
        "date": "26.12.26|January 15, 2026|4 Feb|2026-1-9|11/2025",
        "error": "error 1603|code U0100|E24|a 429 response|NW-2-5|error #3194|0xC000021A",
    },
}


class Message(NamedTuple):
    text: str
    details: dict[str, str]  # from each kind to its text


def _lines(block: str) -> list[str]:
    return [line.strip() for line in block.strip().splitlines()]


def _grouped(characters: str, layout: str) -> str:
    """The layout "4-6" gives four characters, a hyphen and the next six."""
    separator = next((one for one in layout if not one.isdigit()), " ")
    groups = []
    for size in map(int, layout.split(separator)):
        groups.append(characters[:size])
        characters = characters[size:]
    return separator.join(filter(None, groups))


def _detail(kind: str, split: str, fake: Faker, rng: random.Random) -> str:
    layout = rng.choice(_FORMATS[split].get(kind, "").split("|"))
    if kind in ("phone", "order"):
        sign = "#" if layout.startswith("#") else ""
        return sign + fake.bothify(layout.removeprefix(sign)).upper()
    makers: dict[str, Callable[[], str]] = {
        "email": fake.free_email if split == "dev" else fake.company_email,
        "card": lambda: _grouped(
            fake.credit_card_number(rng.choice(["mastercard", "visa"])), layout
        ),
        "iban": lambda: _grouped(fake.iban(), layout),
        "name": lambda: fake.first_name() + (f" {fake.last_name()}" if rng.random() < 0.8 else ""),
        "address": lambda: " ".join(fake.street_address().split()),
    }
    return makers[kind]()


def personal(split: str, count: int, seed: int = 0) -> list[Message]:
    """Every third message is typed in lower case."""
    rng, fakers = random.Random(seed), [Faker(locale) for locale in LOCALES[split].split()]
    for fake in fakers:
        fake.seed_instance(rng.random())
    messages = []
    for number in range(count):
        template, fake = rng.choice(_lines(_TEMPLATES[split])), rng.choice(fakers)
        details = {
            kind: _detail(kind, split, fake, rng) for kind in KINDS if f"{{{kind}}}" in template
        }
        if number % 3 == 0:
            template = template.lower()
            details = {kind: text.lower() for kind, text in details.items()}
        messages.append(Message(template.format(**details), details))
    return messages


def lookalikes(split: str, count: int, seed: int = 0) -> list[str]:
    """Messages with products, prices, places, dates and error codes. A third are in lower case."""
    rng, texts = random.Random(seed), []
    for number in range(count):
        fillers = {name: rng.choice(some.split("|")) for name, some in _FILLERS[split].items()}
        text = rng.choice(_lines(_CLEAN[split])).format(**fillers)
        texts.append(text.lower() if number % 3 == 0 else text)
    return texts
