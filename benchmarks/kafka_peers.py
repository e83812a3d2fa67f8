"""The programs that `kafka_throughput` compares with, written as their libraries' users would write them.

python benchmarks/kafka_peers.py loop|quix SERVERS SOURCE OUTPUT STATE
"""

import json
import sys


def answer(model, event):
    label = event.pop("class")
    proba = model.predict_proba_one(event)
    model.learn_one(event, label)
    return {"prediction": max(proba, key=proba.get, default=None), "proba": proba, "label": label}


def loop(servers, source, output, state):
    from kafka import KafkaConsumer, KafkaProducer
    from river.naive_bayes import GaussianNB

    model, producer = GaussianNB(), KafkaProducer(bootstrap_servers=servers)
    for record in KafkaConsumer(
        source, bootstrap_servers=servers, group_id=output, auto_offset_reset="earliest"
    ):
        producer.send(output, json.dumps(answer(model, json.loads(record.value))).encode(), record.key)


def quix(servers, source, output, state):
    from quixstreams import Application
    from river.tree import HoeffdingTreeClassifier

    model = HoeffdingTreeClassifier()
    app = Application(
        broker_address=servers,
        consumer_group=output,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=1.0,
        state_dir=state,
    )
    app.dataframe(app.topic(source)).apply(lambda event: answer(model, event)).to_topic(app.topic(output))
    app.run()


if __name__ == "__main__":
    {"loop": loop, "quix": quix}[sys.argv[1]](*sys.argv[2:])
