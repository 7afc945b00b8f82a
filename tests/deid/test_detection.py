"""With no record to help. «Marked» text must be masked, and nothing else."""

import re

import pytest

from medgate.deid import Deidentifier, Known, Span, mask
from medgate.errors import InvalidInputError, MedGateError


def marked(text, finder=None):
    for span in reversed((finder or Deidentifier()).find(text)):
        text = f"{text[: span.start]}«{text[span.start : span.end]}»{text[span.end :]}"
    return text


def unmarked(text):
    return re.sub("[«»]", "", text)


IN_ANY_CASE = [
    "PT: «OKONKWO-REYES, THEODORA» seen for cough",
    "Member «QZX4471902», auth «PA-88213», Rx# «7730215»",
    "Mr «Wilson» has Wilson disease; Foley placed",
    "Echo: LA dilated, PA pressure 48. Lives in «Erie, PA»",
    "heparin 25000 units; WBC 11200; ZIP «16509»",
    "Dr «Vasquez-Lund» phoned «Imre»'s wife on «3/4»",
    "MRN «8145550193», 5 mg daily",
    "born «1931», «93» y/o, «ninety-one» years old, aged «101»",
    "Seen at «St. Brendan's Hospital, Duluth» on «March 3rd, 2024» by Dr. «Ngozi Achebe»",
    "Her daughter «Siobhán O’Rourke» called «+44 20 7946 0958» and «(814) 555-0193 x22»",
    "Lives at «42 Larch Avenue, Leeds LS6 2QT», NHS no «943 476 5919»",
    "SSN «078-05-1120», «j.ruiz@mail.example», «https://a.example/u/12», IP «10.2.33.14»",
    "Admitted «2024-01-09», «9 Jan 2024», «09-JAN-24», «Jan. 9», «1/9/24», «9.1.2024», «01/2024»",
    "Pacemaker serial «PJN204881H», plate «7ABC123», login: «tokonkwo2»",
    "callback «five five five oh one four two», seen on «Tuesday» and on «the 21st».",
    "**Patient Name:** «Tendai Moyo»\n**Age:** «97»\n**Seen:** «March third twenty twenty-four»",
    "Interpreter for «Иван Петров» and «王伟»; TNF-α and 5 µg are kept",
    "PID|1||«123456»^^^HOSP||«DOE^JANE»||«19610203»|F",
    "«Xiomara Quispe» is a 54 yo with COPD. «Quispe» uses Spiriva.",
    "MRN «6661234» day 3 of detox; Rx 50000 units",
    "Medicare «3120 44718 2», UDI «(01)00812345678901(21)AB12»",
    "ip=«192.168.7.20»;visit_dt=«07042023»;author=«jpike3»",
    "date of birth «four twelve sixty one» period chart «two two nine four» period",
    "Her aunt is «one hundred and two»; admitted over «Yom Kippur», last dose «Thurs»",
    "Admitted «4/18», home «4/5» or later. Seen «3/4/24» day 2",
    "Called «Alysha630» about HbA1c and CYP2C19",
]
MEDICINE = [
    "Plt 212000, base excess -2.40, BP 120/80, 5/5 strength",
    "Referral to Neurology: completed; for Headaches that have not responded; seen for Rashes",
    "Pain 7/10, 2/6 systolic murmur, GCS 14/15, vision 20/40, 1/2 tab, Percocet 5/325",
    "Hemoglobin A1c 7.2 % (high; ref 4.0-5.6)",
    "Platelets 162 10*3/uL (ref 150000-450000); ANA 1:320; CA-125 35; CD4 412; BRCA1 c.5266dupC",
    "lisinopril 10 MG Oral Tablet, active; NDA020800 0.3 ML Epinephrine 1 MG/ML Auto-Injector",
    "Warfarin 5 mg Monday, Wednesday and Friday; methotrexate every Sunday",
    "Temp 101 F, HR 98, SpO2 94%, weight 92 kg, 89-year-old, diagnosed in 2019",
    "Parkinson's disease, Hodgkin lymphoma, positive Babinski sign, Wells score 4, Bell's palsy",
    "Glasgow Coma Scale 15, Framingham Risk Score 12%, Lyme disease, West Nile virus",
    "Per American Heart Association guidelines, refer to Cardiology or the Emergency Department",
    "May take 2 with food. Will recheck. Brown sputum. Fracture of the 5th rib, T2N1M0, L4-L5",
    "ICD-10 E11.9, LOINC 4548-4, SNOMED 44054006, rs1801133, COVID-19, vitamin D 50000 IU",
    "African American woman, recently returned from Nigeria, on Eliquis and St. John's wort",
    "Mother: melanoma. Father had Crohn's. MS and MR are mild. Follow up in 3-4 weeks at 14:30",
    "Capillary refill Time Nail Bed: 1 s; takes Yasmin daily; E. coli; in ICU 4 days",
]


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize("expected", IN_ANY_CASE + MEDICINE)
def test_identifiers_go_and_medicine_stays(expected, case):
    assert marked(case(unmarked(expected))) == case(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Dr Vasquez-Lund phoned Imre's wife on 3/4",
            "Dr [PROVIDER_1] phoned [PATIENT_1]'s wife on [DATE_1]",
        ),
        ("王小明今天头痛得很厉害", "[ID_1]"),
        ("MRN 8145550193, 5 mg daily", "MRN [MRN_1], 5 mg daily"),
        ("born 1931, 93 y/o, ninety-one years old", "born 90+, 90+ y/o, 90+ years old"),
        (
            "Ana Ruiz came. Ms Ruiz and Ana agree",
            "[PATIENT_1] came. Ms [PATIENT_1] and [PATIENT_1] agree",
        ),
    ],
)
def test_tokens_say_what_kind_of_thing_was_there(text, expected):
    assert mask(text).text == expected


@pytest.mark.parametrize(
    "expected",
    [
        "«Harbor Point Medical Center» - «Radiology»\nReferred to Radiology, then Wound Care",
        "Policy «KXV 2210-45», filed for «J.Q.Z». by the M.D.; take B.I.D. at 8 A.M.",
        "Her sons «Tyrell» and «Chance» were in «Reading» on «Jan 5 and 6»",
        "Goes to «Bumblebee Nursery»; National Comprehensive Cancer Network advice followed",
        "Report for «E. COYOTE» shows S. AUREUS\nA. APPENDIX",
        "Born «O7/l2/1941», phone «(4O2) 555-O1l8», signed «R0BERT»",
        "Eircode «D02 X285», moved to «5W-12», ref «AB/cd/77120»\n«KL»/«mjs»",
        "«Sukarno»",
        "potassium for «smith»",
        "Lives at «The Beeches» with «Ta'Niyah»; used to work for «Halvex»",
        "Stage IA; Montreal Cognitive Assessment 24; tender at McBurney's point; Reagin Ab; SDOH",
        "Walker (physical object)",
        "Anti-Smith today?",
        "Ring ext «4406» about intake «60417329»; viral load 12000000",
        "Camila 28 Day Pack",
        "She takes «Camila» to school. NI no «QQ 12 34 56 C»",
    ],
)
def test_capitals_are_used_where_a_text_has_them(expected):
    assert marked(unmarked(expected)) == expected


def test_invisible_and_wide_characters_hide_nothing():
    expected = "\ufeff😀 Mrs «Zoe\u0308 Kowal\u200bczyk», MRN «４４７１９０２»\r\nwell"
    assert marked(unmarked(expected)) == expected


def test_a_name_is_found_wherever_it_falls_in_a_long_note():
    for filler in range(4090, 4098):
        assert "Quispe" not in mask("well " * filler + "Seen with Xiomara Quispe today").text


@pytest.mark.parametrize("text", ["", " ", "\n", "...", "7", "\0", "\ud800"])
def test_next_to_nothing_is_unchanged(text):
    assert mask(text).text == text


def test_a_label_covers_a_few_groups_of_digits_and_not_a_whole_table():
    assert mask("MRN " + "12 " * 500).text.count("12") > 490


def test_too_long_a_text_is_refused():
    with pytest.raises(InvalidInputError, match="longer than"):
        Deidentifier().find(" " * 50_000_001)


def test_a_site_can_add_and_keep_words():
    text = "Moved to the blue corridor. Seen by Dr Zorblat"
    site = Known.listing(places=["Blue Corridor"])
    finder = Deidentifier(site=site, keep=["Zorblat"])
    assert marked(text, finder) == "Moved to the «blue corridor». Seen by Dr Zorblat"
    assert finder.leaks(text) == []


def test_a_layer_only_adds():
    finder = Deidentifier(layers=[lambda text: [Span(0, 4, "ID", "mine")]])
    assert marked("pain, MRN 4471902", finder) == "«pain», MRN «4471902»"


def test_a_failing_layer_stops_everything_and_quotes_nothing():
    def failing(text):
        raise ValueError(text)

    with pytest.raises(MedGateError, match=r"^a de-identifying layer failed \(ValueError\)$"):
        Deidentifier(layers=[failing]).find("John Smith")
