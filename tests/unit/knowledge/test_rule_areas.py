"""What the rules find in each area of life, once the types of the values have been checked."""

import pytest

from quoth_server.knowledge.rules import extract_statements
from quoth_server.knowledge.value_types import check_type
from support.statements import TODAY, describe, table


def found_in(text):
    checked = (check_type(statement, text) for statement in extract_statements(text, TODAY))
    return "; ".join(describe(statement) for statement in checked if statement)


LEAD_INS_AND_CORRECTIONS = """
    Forgot to say, I'm allergic to latex => allergic_to latex
    Small correction to what I said before: I'm from Montenegro => comes_from Montenegro
    Quick thing: I drive a Camry => drives a Camry
    Well, technically I work at Brisk => works_at Brisk
    ok that's a lie, I work as a draughtsman => works_as draughtsman
    in the middle of all that we moved to Turin => lives_in Turin
    I retrained and work as a paralegal now => works_as paralegal
    Callum lives in Inverness => Callum: lives_in Inverness
    Also I work at Brisk => works_at Brisk (adds)
    picked up a second job, I work at Brisk on sundays now => works_at Brisk (adds)
    I still have that job but I work at Brisk on Fridays now => works_at Brisk (adds)
    I quit my second job, I work at Brisk now => works_at Brisk
    scrap redis, going with SQS => decided SQS
    Use RQ, replacing Dramatiq => decided RQ
    I know a guitar tech, Joe, who works at Brisk => Joe: works_at Brisk
"""
RUN_ON_AND_IN_PASSING = """
    im 34 i live in oslo i work as a nurse => age 34; lives_in oslo; works_as nurse
    hi im Sam im from Leeds => name Sam; comes_from Leeds
    hey there I live in Oslo => lives_in Oslo
    I'm glad I moved to Oslo => lives_in Oslo
    I just found out that I have asthma => has_condition asthma
    I've been on a theater kick lately => likes theater
    I've tried pho before and loved it. => likes pho
    What goes with my black boots, which I bought online? => owns black boots
"""
CASUAL_CHAT = """
    not sure if i said lol but i work at a dental clinic! => works_in a dental clinic
    I do i have a cat => has_pet a cat
    Another one I love is Dune => likes Dune (adds)
    Arsenal are my team => likes Arsenal
    I'm also trying out pilates => hobby pilates (adds)
    I got a puppy!! 🐶 Her name's Coco => has_pet a puppy; pet_name Coco
    I adopted a puppy and named him Steve => has_pet a puppy; pet_name Steve
    It is from my home country, Peru. => comes_from Peru
    I miss my home country, Peru => comes_from Peru
    been learning guitar lately => studies guitar
    ever since I took up running I sleep better => hobby running
    I lowkey love country music => likes country music
    I just can't get enough of mystery novels => likes mystery novels
    huge Arsenal fan here => likes Arsenal
    We love camping => likes camping
    I love the Kinks and the Strokes => likes the Kinks; likes the Strokes
    I really like the show Succession => likes Succession
    My favourite song is "Jolene" by Dolly Parton. => favorite_song Jolene
    pizza is probably my favorite food => favorite_food pizza
    When I'm not working I like to paint => likes to paint
    Photography has always been a passion of mine => hobby Photography
    I'm a bit of a history nerd => is a history nerd
    I'm not very good at chess => not is good at chess; is not good at chess
    I'm in my second year of law school => is in my second year of law school
    As a teacher, that's wild to me => works_as teacher
    I'm in sales => works_in sales
    I opened my own dance studio => owns dance studio
    Reading is something I really enjoy => hobby Reading
    I find yoga really calming => likes yoga
    I spend my weekends restoring furniture => habit spend my weekends restoring furniture
    I write poetry => habit write poetry
    I try to run three times a week => habit try to run three times a week
    I listen to podcasts on my morning run => habit listen to podcasts on my morning run; habit morning run
    How do I clean my leather boots? => owns leather boots
    Taking my kayak out this weekend => owns kayak
"""
WHOLE_VALUES = """
    Bram will book the van instead => Bram: will book the van
    I've always been drawn to puzzles and wanted to test myself => likes puzzles
    I own a strip of land adjacent to the river => owns a strip of land
    It deepened my love of chess even more => likes chess
    I work at Orbis but I usually work at Starbucks => works_at Orbis
    I like to read, play chess, and go hiking. => likes to read, play chess, and go hiking
    I love games like Catan and Azul => likes games like Catan and Azul
    I've been baking bread with oats, nuts, and honey. => habit baking bread with oats, nuts, and honey
    I've been taking a bath every other night => habit taking a bath every other night
    Let's go with blue, green and white => decided blue, green and white
    We decided to retry when the queue is empty => decided retry when the queue is empty
    I'll send the report, the slides and the budget => will send the report, the slides and the budget
"""
FAMILY_AND_PETS = """
    my wife ana and i went out => married_to ana
    What should I cook for my husband? => marital_status married
    Teo is our son. => has_children son; son Teo
    I have two brothers and a sister. => has_relative two brothers; has_relative a sister
    We don't have any pets. => not has_pet
    Our cat Miso sleeps all day. => has_pet cat; pet_name Miso
    I have a beagle called Rex. => has_pet a beagle; pet_name Rex
    I have a rabbit. Her name is Clover. => has_pet a rabbit; pet_name Clover
    Me and my wife live in Leeds. => lives_in Leeds; marital_status married
    My dad is a pilot. => father_works_as pilot
    my son's allergic to eggs => son_allergic_to eggs; has_children son
    My son Teo is allergic to eggs. => Teo: allergic_to eggs; son Teo
    My mum no longer lives in Leeds. => not mother_lives_in Leeds
"""
HEALTH_AND_DIET = """
    I have asthma and type 2 diabetes. => has_condition asthma; has_condition type 2 diabetes
    I used to have eczema. => not has_condition eczema
    I'm bipolar and take lamotrigine. => has_condition bipolar; takes lamotrigine
    I no longer take metformin. => not takes metformin
    Can you suggest a cake, since I'm allergic to nuts? => allergic_to nuts
    I don't eat pork or shellfish. => avoids pork; avoids shellfish
    I don't drink. => avoids alcohol
    We keep kosher. => eats kosher
"""
PASTIMES_AND_BELONGINGS = """
    I've been taking pottery classes. => hobby pottery
    I swim laps every morning. => habit swim laps every morning
    I grow herbs, like basil. => hobby grow herbs
    I sing in a choir. => member_of a choir
    I used to be in a choir. => not member_of a choir
    I'm terrified of wasps. => fears wasps
    Teal is my favourite colour. => favorite_color Teal
    Which lens suits my new Canon R6? => owns Canon R6
    I bought a kayak yesterday. => owns a kayak @2026-06-09; did bought a kayak @2026-06-09
"""
WORK_AND_IDENTITY = """
    I joined Kestrel Health as Head of Product. => works_at Kestrel Health; works_as Head of Product
    I work for Marks and Spencer. => works_at Marks and Spencer
    I left Orbis and moved to Ghent. => lives_in Ghent
    I work at a bank. => works_in a bank
    I was a teacher. => worked_as teacher
    I'm 34, a nurse, and live in Leeds. => age 34; works_as nurse; lives_in Leeds
    As a vegetarian, I cook a great deal. => diet vegetarian
    My shoe size is 42. => personal_shoe_size 42
    I'm Priya. => name Priya
    I'm Canadian. => is Canadian
    I'm learning Welsh. => studies Welsh
"""
TRIPS_AND_PLANS = """
    On my trip to Japan last May I lost my hat. => visited Japan @2026-05
    I've been to Peru and Chile. => visited Peru; visited Chile
    I'm planning a trip to Kyoto. => plans a trip to Kyoto
    I'm flying to Rome on Friday. => plans flying to Rome due 2026-06-12
    I'm moving to Porto next month. => plans moving to Porto due 2026-07-31
"""
WITHOUT_A_SUBJECT = """
    started at Orbis on Monday => works_at Orbis @2026-06-08
    bought a Civic => owns a Civic; drives a Civic
    Went vegan. => diet vegan
    Took up chess again => plays chess
    going with SQS => decided SQS
    moved to são paulo => lives_in são paulo
    just got back from Lisbon => visited Lisbon
"""
BESIDE_ANOTHER_VALUE = """
    I also work at Harbour Books on weekends. => works_at Harbour Books (adds)
    I work at Harbour Books too. => works_at Harbour Books (adds)
    I picked up a second job at Harbour Books. => works_at Harbour Books (adds)
    I'm a piano teacher on the side. => works_as piano teacher (adds)
    I work at both Orbis and Nortek. => works_at Orbis (adds); works_at Nortek (adds)
    I'm a nurse and a teacher. => works_as nurse (adds); works_as teacher (adds)
    Also, I work at Nortek. => works_at Nortek
    I also moved to Porto. => lives_in Porto
    I'm also vegan. => diet vegan
    I live in Oslo and Tomas does too. => lives_in Oslo
"""
PLAIN_WITH_ANY_VALUE = """
    My girlfriend is Cerys => partner Cerys
    My wife is Ana Duarte and my boss is Priya => reports_to Priya; married_to Ana Duarte
    Owen's girlfriend is Cerys. => Owen: partner Cerys
    Idris is retired and lives in Leeds. => Idris: works_as retired; Idris: lives_in Leeds
    I'm engaged and own a flat in Cardiff. => marital_status engaged; owns a flat in Cardiff
    My address is Flat 2, 9 Rue Cler, Paris. => address Flat 2, 9 Rue Cler, Paris
    Mabel takes amoxicillin and has thalassemia. => Mabel: takes amoxicillin; Mabel: has_condition thalassemia
    I take Zorvex tablets. => takes Zorvex tablets
    I have a frozen shoulder. => has_condition a frozen shoulder
    I take Zorvex. => takes Zorvex
    Gate 7 is retired. => Gate 7: status retired
    Sigrid owns a boat and plans to sell the house. => Sigrid: owns a boat; Sigrid: plans sell the house
    I'll check with legal. => will check with legal
    I have a goat. => has_pet a goat
    Arjun studies urban planning. => Arjun: studies urban planning
    I drive a Lancia Delta. => drives a Lancia Delta
    I use a standing desk. => uses a standing desk
    I'm additionally working on the billing service. => works_on the billing service (adds)
    I work at Orbis aswell => works_at Orbis (adds)
    I work at Orbis two evenings a week. => works_at Orbis (adds)
    On Fridays I work at Orbis. => works_at Orbis (adds)
    I now work part time at Orbis. => works_at Orbis
    I plan to repaint the kitchen. => plans repaint the kitchen
    Bilal is planning to quit his job => Bilal: plans quit his job
    We agreed that I'll write the spec and Bilal will oil the gate. => will write the spec; Bilal: will oil the gate
    New decision: use Postgres. => decided use Postgres
    We decided to name him Biscuit. => decided name him Biscuit
    We swapped Redis for Valkey. => uses Valkey
    Idris smokes and Arjun doesn't like olives. => Idris: habit smokes; Arjun: dislikes olives
"""
AS_IN_CHAT = """
    I think my favourite film is Alien => favorite_movie Alien
    that was fun lol i love skiing it's the best => likes skiing
    It was odd.I live in Tartu. => lives_in Tartu
    Whenever I am in Turin I like to watch football. => likes to watch football
    As someone who has eczema, I read labels. => has_condition eczema
    Me and my friends play padel. => plays padel
    I've been tracking my rides and it helps. => habit tracking my rides
    I've been trying to cut back on coffee. => habit trying to cut back on coffee
    I've been using oat flour to make pancakes. => uses oat flour
    I've been meal prepping on Sundays. => habit meal prepping on Sundays
    I'm planning to visit Pune, India, and I need a hotel. => plans visit Pune
    I just realized I've been weighing myself every morning. => habit weighing myself every morning
    I went shopping with my roommate. => lives_with roommate
    Sometimes I read novels. => habit read novels
    How do I clean my car's seats? => owns car
    Any ideas for my next pottery project? => hobby pottery
    I find reptiles creepy. => dislikes reptiles
    not keen on hostels => dislikes hostels
    I avoid red-eye flights. => avoids red-eye flights
    I prefer warm, earthy tones. => prefers warm, earthy tones
    Strawberries give me hives. => allergic_to Strawberries
"""
CHANGES_NAMES_AND_NOTES = """
    I moved to Cardiff and never came back. => lives_in Cardiff
    I moved to Cardiff and came back for Christmas. => lives_in Cardiff
    I got a job at Bupa! I start at 9 every day. => works_at Bupa; habit start at 9 every day
    I got a job at Bupa. The football starts on Monday. => works_at Bupa
    I have a dentist appointment on Friday. => plans a dentist appointment due 2026-06-12
    The doctor switched me from sertraline to fluoxetine. => takes fluoxetine; not takes sertraline
    My GP took me off statins. => not takes statins
    We have a pug called Bo and a cat named Olive. => has_pet a cat; has_pet a pug; pet_name Bo; pet_name Olive
    I went out with our two kids, Isla and Finn. => child Isla; child Finn; has_children two kids
    I have three kids: Isla, Finn and Teo. => has_children three kids; child Isla; child Finn; child Teo
    User is allergic to peanuts. => user: allergic_to peanuts
    The user prefers dark mode. => user: prefers dark mode
    The user lives in Leeds and works at Brisk. => user: lives_in Leeds; user: works_at Brisk
    I've started eating fish again. => habit eating fish
    I knit. => hobby knitting
    I bake a lot. => hobby baking
    My sister paints. => sister_hobby painting
"""
CASUAL_TASTES_AND_HABITS = """
    Ohh I love Rottweilers => likes Rottweilers
    Sushi is my fave lol => likes Sushi
    Sushi is my fav 😍 => likes Sushi
    Really into pottery lately => likes pottery
    I'm a total Marvel fan => likes Marvel
    I love dogs theyre so cute => likes dogs
    I love jazz myself => likes jazz
    I usually just read or go for a walk => habit read or go for a walk
    I usually walk home cause the bus is slow => habit walk home
"""
STATED = [
    row
    for rows in (
        LEAD_INS_AND_CORRECTIONS,
        RUN_ON_AND_IN_PASSING,
        CASUAL_CHAT,
        WHOLE_VALUES,
        FAMILY_AND_PETS,
        HEALTH_AND_DIET,
        PASTIMES_AND_BELONGINGS,
        WORK_AND_IDENTITY,
        TRIPS_AND_PLANS,
        WITHOUT_A_SUBJECT,
        BESIDE_ANOTHER_VALUE,
        PLAIN_WITH_ANY_VALUE,
        AS_IN_CHAT,
        CHANGES_NAMES_AND_NOTES,
        CASUAL_TASTES_AND_HABITS,
    )
    for row in table(rows)
]

NOT_STATED = """
    I watch mostly cause my friends watch
    I sometimes eat bad
    I've been making my own at home
    I always put ketchup on rice as a kid
    I help at my parents bakery
    My family business is doing ok
    I'm thinking about starting my business
    I like to challenge myself
    I love pushing myself
    I'm a big time fan
    We will conquer the world
    Learning Spanish is so cool!
    I moved to Cardiff for uni and came back after.
    I moved to Cardiff for uni. I came home after a year.
    I got a job at Bupa! I start on 1 July.
    I got a job as a nurse at Bupa. My first day is Monday.
    I got hired by Bupa but I don't start until March.
    I accepted an offer from Bupa, starting next month
    If the user lives in Leeds, show the map.
    The user clicks the button.
    User research is slow.
    My wife Ana passed away last year.
    My ex-wife Ana called.
    My friend's wife Ana is a nurse.
    Imagine that my dog could talk.
    I miss my dog.
    My dog walker is ill.
    I have a question about diabetes.
    I used to eat pork.
    I don't drink coffee after noon.
    I'm not passionate about cars.
    I bought a camera for my friend.
    I bought a Civic when I was 18.
    I bought a Civic in 2009 and sold it in 2012.
    I went vegan but it didn't last.
    I accepted a job at Orbis, starting in September.
    I'm a nurse in training.
    I might go to Japan in May.
    I'm hoping to visit Peru.
    I'm a bit of a mess.
    I work at a steady pace.
    I joined Orbis.
    Ran into Oskar. Moved to Tartu, of all places.
    Based in Austin, Acme is a maker of anvils.
    A 72-year-old man presents with a cough.
    Moved to Thursday.
    we moved to shorter sprints
    My boss is Canadian.
    My address is wrong on the form.
    I drive a hard bargain.
    I sometimes work at a cafe.
    I work at Costa for the wifi.
    I made pasta on a lazy Sunday.
    i love bothhh
    I love the color combination.
    We meet once a month.
    I tend to wobble a bit.
    not sure if i said but if i move i work at Brisk
    Sam and Jo are my team.
    In my home country, Peru is a rival.
    I study best at night.
    I work on the train.
    I take the bus.
    I had a crazy busy Wednesday last week.
    I take Uber.
    Room B is 20.
    Postgres studies show gains.
    I've been eyeing a belt.
    I've been doing some research.
    I like the sound of Aulani.
    I think I live in Tartu.
    Ask someone who has eczema.
    I plan to keep that in mind.
    I'll check out those playlists, thanks!
    Python will raise an error.
    I live in isolation.
    If I'm vegan I live in Tartu.
    I'm not glad I moved to Tartu.
    I love the book I bought yesterday.
    I'm between jobs.
    6 years old is pretty young for a cat
    He said, I live in Tartu.
    Her exact words: I live in Tartu.
    At noon Tom: I live in Tartu.
    My goal for next year: I live in Tartu.
    I love the Fast and Furious movies.
    I love working on new and exciting things.
    I hate cooking when I get home late.
    I'm really interested in Budapest.
    I've been posting regularly.
    I've been storing flour in a cabinet.
    I love saying this.
    I make mistakes.
    I've been using an app.
    We decided to take a walk.
    I have a lot of favourite books.
    This is my car for the week.
    In my dreams, I live in Tartu.
""".strip().split("\n    ")


@pytest.mark.parametrize(("text", "expected"), STATED)
def test_a_lasting_statement_is_found(text, expected):
    assert found_in(text) == expected


@pytest.mark.parametrize("text", NOT_STATED)
def test_what_is_over_unsure_or_someone_elses_gives_nothing(text):
    assert found_in(text) == ""


def test_a_deed_ends_before_an_exclamation():
    (deed,) = extract_statements("Yesterday I streamed a game and wow, it was fun", TODAY)
    assert deed.value == "streamed a game"
