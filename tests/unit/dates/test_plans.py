"""Which Thursday, 21st or 14 March a chat message means. The sentences and their days are model-labelled.

Each line has a message, and after the bar the days of each date that is resolved in it.
"""

from datetime import date

import pytest

from quoth_server.dates import find

SATURDAY = date(2026, 3, 14)
IN_JULY = date(2026, 7, 20)  # A Monday.

MOVED = """
The meeting has been moved to Thursday | 2026-03-19
The meeting was moved to Thursday | 2026-03-19
they moved my interview to tuesday | 2026-03-17
Standup got pushed to Wednesday | 2026-03-18
We pushed the launch back to Friday | 2026-03-20
I rescheduled the dentist for Monday | 2026-03-16
The vet rescheduled to Thursday morning | 2026-03-19
Match postponed until Wednesday | 2026-03-18
I put it off till Thursday | 2026-03-19
She brought the review forward to Tuesday | 2026-03-17
I changed my flight to Friday | 2026-03-20
Ana switched her shift to Thurs | 2026-03-19
The deadline was extended to Friday | 2026-03-20
They bumped our call to 3pm on Thursday | 2026-03-19
It's been delayed until Wednesday | 2026-03-18
The release slipped to Thursday | 2026-03-19
The dentist moved it to the 12th | 2026-04-12
We moved the wedding to February | 2027-02
They postponed the trial to May | 2026-05
The exam got moved to 2 March | 2027-03-02
Did they move it to Thursday? | 2026-03-19
We moved it from Tuesday to Thursday | 2026-03-19
Moved to Thursday. | 2026-03-19
The party has been moved to Saturday | 2026-03-21
Class was shifted to Wednesday because the teacher was ill | 2026-03-18
Yesterday they moved the hearing to Thursday | 2026-03-13; 2026-03-19
"""
ARRANGED = """
The visa appointment came through for 9 January | 2027-01-09
I booked a table for Wednesday | 2026-03-18
I've booked the van for Friday | 2026-03-20
booked us in for thursday night | 2026-03-19
We scheduled the demo for Tuesday | 2026-03-17
The surgery is scheduled for Thursday | 2026-03-19
I set the alarm for Friday | 2026-03-20
They've set the date for 10 January | 2027-01-10
We planned a picnic for Friday | 2026-03-20
I ordered a cake for Thursday | 2026-03-19
I reserved two seats for Friday | 2026-03-20
I arranged a sitter for Wednesday or Thursday | 2026-03-18; 2026-03-19
I got tickets for Friday | 2026-03-20
I bought flights for the 10th | 2026-04-10
I made an appointment for Thursday | 2026-03-19
I signed up for Wednesday | 2026-03-18
We hired a car for Friday | 2026-03-20
Bram invited us to dinner on Thursday | 2026-03-19
We've been invited to a wedding on Friday | 2026-03-20
I've booked a table on Friday | 2026-03-20
I have scheduled a call with Odile on Wednesday | 2026-03-18
I booked the room for 7pm on Thursday | 2026-03-19
We booked the cottage until Friday | 2026-03-20
They've closed the road until Thursday | 2026-03-19
Have you booked anything for Friday? | 2026-03-20
We agreed to meet on Thursday | 2026-03-19
He promised to call on Wednesday | 2026-03-18
She asked me to come in on Friday | 2026-03-20
We've decided to leave on Thursday | 2026-03-19
The plumber said he would come on Thursday | 2026-03-19
Mum said she'd visit on Friday | 2026-03-20
The talk was scheduled for Wednesday | 2026-03-18
The trial was set for Thursday | 2026-03-19
We settled on Thursday for the move | 2026-03-19
Got tickets for the show on Friday | 2026-03-20
Just signed up for the race on 4 October | 2026-10-04
We've pencilled in Thursday | 2026-03-19
The vet squeezed us in for Tuesday | 2026-03-17
I asked for Friday off | 2026-03-20
I've taken Monday off | 2026-03-16
We picked Friday | 2026-03-20
The landlord gave us until Friday to pay | 2026-03-20
I've got a haircut booked on Thursday | 2026-03-19
I ordered flowers to arrive on Thursday | 2026-03-19
They promised it by Thursday | 2026-03-19
Vet appointment changed: now Thursday | 2026-03-19
I pencilled you in for Thursday | 2026-03-19
They confirmed the delivery for Wednesday | 2026-03-18
I booked a cabin for Christmas | 2026-12-25
I booked the ferry for April | 2026-04
I rang on Friday and booked a massage for Thursday | 2026-03-13; 2026-03-19
"""
PRESENT = """
I need a dress for the wedding on Friday | 2026-03-20
I'm picking her up from the station on Friday | 2026-03-20
The party is on Thursday | 2026-03-19
The party's on Thursday | 2026-03-19
The party is on Saturday | 2026-03-14
My exam is Friday | 2026-03-20
I have an interview on Thursday | 2026-03-19
I've got the dentist on Friday | 2026-03-20
We fly on Thursday | 2026-03-19
On Friday we drive to Leeds | 2026-03-20
My parents arrive on Thursday | 2026-03-19
The twins turn five on 2 February | 2027-02-02
Tom and Ana get married on 7 February | 2027-02-07
Leah graduates on Friday | 2026-03-20
Thursday works for me | 2026-03-19
The ceremony will be held on Friday | 2026-03-20
Got my driving test on Tuesday | 2026-03-17
Don't forget the bins on Thursday | 2026-03-19
I'm nervous about Monday | 2026-03-16
Good luck on Monday! | 2026-03-16
Friday is fine | 2026-03-20
Call me on Thursday | 2026-03-19
Please send it on Friday | 2026-03-20
Are you free on Thursday? | 2026-03-19
Do you have time on Friday? | 2026-03-20
How about Thursday? | 2026-03-19
Lunch on Friday? | 2026-03-20
Dentist on Thursday at 3pm | 2026-03-19
See you on Friday | 2026-03-20
I'm off from Thursday | 2026-03-19
The shop is closed on Friday | 2026-03-20
She said the boiler man comes on Thursday | 2026-03-19
I forgot that the rent is due on the 10th | 2026-04-10
I can't make it on Thursday | 2026-03-19
I'd like to come on Friday | 2026-03-20
I'll be in Rome on Monday, and Paris on Friday | 2026-03-16; 2026-03-20
The parcel is expected on Thursday | 2026-03-19
"""
PAST = """
I booked it on Wednesday | 2026-03-11
I booked the flights on Monday | 2026-03-09
We moved to Lisbon on Thursday | 2026-03-12
We moved on Monday | 2026-03-09
I moved to Leeds in April | 2025-04
I moved the sofa to the shed on Sunday | 2026-03-08
I ordered a pizza on Sunday | 2026-03-08
I pushed the fix to main on Tuesday | 2026-03-10
I set up the printer on Monday | 2026-03-09
I picked apples on Monday | 2026-03-09
I changed the tyres on Monday | 2026-03-09
She rescheduled it on Monday | 2026-03-09
I switched to decaf on Monday | 2026-03-09
I worked until Tuesday | 2026-03-10
We stayed till Monday | 2026-03-09
I was away from Monday to Wednesday | 2026-03-09 to 03-11
I've been ill since Monday | 2026-03-09
I bought it for $20 on Monday | 2026-03-09
We went home for Easter | 2025-04-20
It was great to see you on Sunday | 2026-03-08
Lovely to meet you on Monday | 2026-03-09
Thanks for dinner on Sunday | 2026-03-08
I didn't want to go on Monday | 2026-03-09
I couldn't come on Tuesday | 2026-03-10
You should have come on Sunday | 2026-03-08
Did you have fun on Sunday? | 2026-03-08
Got a ticket for speeding on Monday | 2026-03-09
Got my test results on Monday | 2026-03-09
We agreed on Tuesday to drop it | 2026-03-10
I thought the film was great on Tuesday | 2026-03-10
You could have booked a table on Tuesday | 2026-03-10
I volunteered for a charity in June | 2025-06
How was Monday? | 2026-03-09
The call on Monday went well | 2026-03-09
My flights on Monday were late | 2026-03-09
I love the photos you took on Sunday | 2026-03-08
I bought bread and drinks on Monday | 2026-03-09
We had a meeting on Monday | 2026-03-09
I had to leave on Tuesday | 2026-03-10
I went to the interview on Monday | 2026-03-09
I paid for the tickets on Monday | 2026-03-09
The parcel arrived on the 20th | 2026-02-20
Last year we went to Rome in February | 2025; 2025-02
Last week I saw her on Tuesday | 2026-03-02 to 03-08; 2026-03-03
I joined last year and got a raise in February | 2025; 2026-02
"""
EITHER = """
I made an appointment with the vet on Monday |
I got an appointment with the doctor on Monday |
I made a dinner reservation at Nobu on Friday |
I set up a meeting with Priya on Tuesday |
They gave me a slot on Wednesday |
I need a refund for my order on 3 March | 2026-03-03
I'm following up on our call on Wednesday |
I'm still thinking about our chat on Tuesday |
I have the photos from our trip in August |
Sam confirmed Thursday for the handover |
I've been called for jury service on Friday |
The meeting was moved to Thursday and nobody showed up |
Great game on Sunday |
I quit on Tuesday |
What about Thursday? |
The meeting was supposed to be on Thursday |
We were going to leave on Tuesday |
It was originally booked for Thursday |
The talk was scheduled for Wednesday, but she fell ill |
I had booked a table for Wednesday but nobody came |
The meeting was moved to Thursday and I missed it |
Sam invited us to dinner on Thursday and it was lovely |
I invited Sam on Monday |
We agreed on Thursday |
I told him Thursday |
The essay was due on Thursday |
I booked a table on Wednesday |
We decided to go hiking on Tuesday |
I made a cake for Tuesday |
I'm sorry about Tuesday |
I'll send the notes from Monday |
Here are my notes from the call on Tuesday |
The slides from Tuesday are attached |
Last month we moved the meeting to Thursday | 2026-02
I thought the exam was on Monday |
I wanted to go on Wednesday |
I bought tickets for the show on Tuesday |
I volunteered for the bake sale on Friday |
I cancelled Tuesday's class |
I took Friday off |
The deadline is 10 March |
"""
NOTES = """
Dentist on Monday | 2026-03-16
Dentist, 14 September | 2026-09-14
Dentist, 20 February | 2026-02-20
call with Priya Thursday 3pm | 2026-03-19
Team lunch Friday 12:30 | 2026-03-20
Flight to Oslo Wed 7am | 2026-03-18
3pm Thursday - budget | 2026-03-19
Vet, Wednesday, 4pm | 2026-03-18
Drinks with Omar Friday | 2026-03-20
Mia's party Sunday | 2026-03-15
Fab party on Friday! |
Great meeting on Thursday |
Notes from call Tuesday 3pm |
Migraine Tuesday 4pm |
Deploy Thursday 14:07 |
On Monday |
"""
IN_A_NAMED_MONTH = """
The party is on April 14. Let's do it on the 21st instead. | 2026-04-14; 2026-04-21
It's on June 20, or on the 3rd instead if it rains | 2026-06-20; 2026-06-03
We booked it for 2 May but they moved it to the 23rd | 2026-05-02; 2026-05-23
The wedding is on 5 September. Sorry, the 6th. | 2026-09-05; 2026-09-06
I can't do May 14. Can we make it the 21st? | 2026-05-14; 2026-05-21
We leave on 28 April and are back on the 3rd | 2026-04-28; 2026-05-03
We're going in August. We fly on the 12th. | 2026-08; 2026-08-12
I arrived on 3 January and left on the 25th | 2026-01-03; 2026-01-25
I started on 3 January. Rent is due on the 21st. | 2026-01-03; 2026-03-21
I saw her yesterday and I'll see her on the 10th | 2026-03-13; 2026-04-10
It was meant to be on 14 September, but it's on the 21st instead | 2026-09-21
"""
SAID_IN_JULY = """
Mum turns 70 on 14 March | 2027-03-14
Mum turned 70 on 14 March | 2026-03-14
My birthday is on 3 May | 2027-05-03
Our lease runs out on 30 April | 2027-04-30
The wedding is in June | 2027-06
Dad retires on 1 April | 2027-04-01
I have a check-up on May 5th | 2027-05-05
We get the keys on 2 June | 2027-06-02
My passport expires in May | 2027-05
The baby is due in April | 2027-04
I heard that Tom turns 40 on 9 May | 2027-05-09
We booked the hall for 14 March | 2027-03-14
We booked the hall on 14 March | 2026-03-14
We got married on 12 September | 2025-09-12
In March I booked flights for August | 2026-03; 2026-08
In March I booked flights for May | 2026-03
The party is on March 14. Actually, it's on the 21st instead. | 2027-03-14; 2027-03-21
We planned it for March 14, but we're going on the 21st instead | 2027-03-14; 2027-03-21
"""


def cases(today, *tables):
    rows = (row.split("|") for table in tables for row in table.strip().splitlines())
    return [(today, message.strip(), days.strip()) for message, days in rows]


@pytest.mark.parametrize(
    ("today", "message", "days"),
    cases(SATURDAY, MOVED, ARRANGED, PRESENT, PAST, EITHER, NOTES, IN_A_NAMED_MONTH) + cases(IN_JULY, SAID_IN_JULY),
)
def test_a_recurring_date_is_the_one_that_the_message_means_or_none(today, message, days):
    assert "; ".join(str(mention.days) for mention in find(message, today)) == days
