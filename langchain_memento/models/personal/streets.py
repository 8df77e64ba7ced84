"""The words that mark a street or a flat, as patterns."""


def any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


# Words that follow a street's name, and that mean little else.
AFTER_NAME = any_of("""street st road rd avenue ave boulevard blvd lane ln terrace crescent parkway
    pkwy highway hwy mews marg nagar stra(?:ss|ß)e str caddesi cad sokak soka\u011f\u0131 sok utca
    út""")
# Words that often follow a street's name, but that have everyday meanings too.
OFTEN_AFTER_NAME = any_of("""drive dr way close court ct place pl square sq circle cir row walk
    park gardens? grove hills? green view rise parade trail loop plaza alley quay wharf heights
    path crossing ridge vale estate colony creek""")
# The rarer street suffixes of postal standards. They show where an address ends.
RARELY_AFTER_NAME = any_of("""access approach arcade bay bayou beach bend bluff branch bridge brook
    bypass camp canyon cape causeway cent(?:er|re) circuit circus cliff club common corner course
    court cove crest crossroad curve dale dam drive end esplanade estate expressway extension fall
    ferry field flat ford forest forge fork fort freeway gate gateway glen green grove harbou?r
    haven hollow inlet island isle junction key knoll lake land landing light link lock lodge mall
    manor meadow mill mission motorway mount mountain neck orchard oval overpass park parkway pass
    passage pike pine plain point port prairie promenade ramp ranch rapid rest ridge river route
    run shoal shore spring spur square station stream summit trace track tunnel turnpike underpass
    union valley viaduct view village ville vista wall way well wood yard""")
# Words that come before a street's name.
BEFORE_NAME = any_of(r"""rue avenue av avda avenida boulevard bd chemin all[eé]e impasse quai calle
    carrer carrera camino calzada paseo plaza pasaje ronda rua travessa alameda pra[cç]a estrada
    rodovia viale vicolo piazza piazzale corso strada ul ulica aleja plac n[aá]m[eě]st[ií] jalan
    jln? đường phố ул улица""")
# The endings of a street's name, in the languages that write it as one word.
ENDING = any_of(r"""stra(?:ss|ß)e str\.? weg platz gasse allee damm ufer straat laan gracht plein
    kade singel dreef steeg gatan v[aä]gen gränd torget stigen vej gade stræde veien gata katu kuja
    polku ntie ova ská""")
# Words for a part of a building.
UNIT = any_of(r"""apartment apt flat suite ste unit floor fl level room building bldg block house
    plot lot holding phase dpto sector studio h\.?\ ?no piso apto
    depto interior int edif""")
