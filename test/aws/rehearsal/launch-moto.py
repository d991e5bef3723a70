"""Starts moto on loopback, changed so that it never looks for Docker. Usage: launch-moto.py PORT HARNESS_URL FOLDER"""

import base64
import io
import json
import os
import sys
import threading
import time
import urllib.request
import zipfile

PORT, HARNESS, FOLDER = sys.argv[1:]
os.environ["MOTO_PORT"] = PORT

import flask
import moto.server
import moto.settings
from moto.awslambda.models import LambdaBackend, LambdaFunction, LambdaVersion, Permission, lambda_backends
from moto.cloudformation.custom_model import CustomModel
from moto.cloudformation.models import Stack
from moto.awslambda.responses import LambdaResponse
from moto.core.common_models import CloudFormationModel
from moto.core.config import default_user_config
from moto.ec2.models import EC2Backend
from moto.ecs.models import Cluster, TaskDefinition
from moto.events.models import Rule
from moto.iam.models import InlinePolicy, ManagedPolicy
from moto.logs.models import LogGroup
from moto.sqs.models import Message, sqs_backends

moto.settings.moto_server_host = lambda: "http://127.0.0.1"
# Batch then marks a job as done, and runs nothing.
default_user_config["batch"] = {"use_docker": False}
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
unpacking = threading.Lock()


def associate_visibly(self, route_table_id, subnet_id, create=EC2Backend.create_subnet_association):
    """moto keeps a template's association where DescribeRouteTables does not look."""
    self.associate_route_table(route_table_id, subnet_id=subnet_id)
    return create(self, route_table_id, subnet_id)


def ask_harness(route, request):
    with direct.open(f"{HARNESS}/harness/{route}", json.dumps(request, default=str).encode()) as reply:
        return json.load(reply)


def invoke_in_harness(self, event=None, **options):
    """Hands the deployed code and environment to the harness, which runs them in Node."""
    directory = os.path.join(FOLDER, self.code_digest)
    with unpacking:
        if not os.path.exists(directory):
            zipfile.ZipFile(io.BytesIO(self.code_bytes)).extractall(directory)
    invocation = {
        "name": self.function_name,
        "role": self.role,
        "directory": directory,
        "handler": self.handler,
        "environment": self.environment_vars,
        "timeoutMs": int(self.timeout) * 1000,
        "recursiveLoop": getattr(self, "recursive_loop", None),
        "event": json.loads(event) if isinstance(event, str) else event,
        **options,
    }
    outcome = ask_harness("invoke", invocation)
    return json.dumps(outcome.get("result")), outcome["failed"], outcome.get("log", "")


def invoke_as_documented(self, body, headers, reply_headers):
    """moto runs an event before it answers, and passes on no client context."""
    trace = {"traceHeader": headers.get("x-amzn-trace-id", "")}
    if headers.get("x-amz-invocation-type") == "Event":
        options = {"isAsync": True, **trace}
        threading.Thread(target=invoke_in_harness, args=[self, body], kwargs=options, daemon=True).start()
        return ""
    context = headers.get("x-amz-client-context")
    result, failed, log = invoke_in_harness(
        self,
        body or {},
        clientContext=context and json.loads(base64.b64decode(context)),
        wantsLog=headers.get("x-amz-log-type") == "Tail",
        **trace,
    )
    if failed:
        reply_headers["x-amz-function-error"] = "Unhandled"
    reply_headers["x-amz-log-result"] = base64.b64encode(log.encode()[-4096:]).decode()
    return result.encode()


def keep_loop_setting(create):
    """moto drops it, and the harness detects loops as Lambda does."""

    def create_function(cls, name, resource, *args, **kwargs):
        function = create(name, resource, *args, **kwargs)
        function.recursive_loop = resource["Properties"].get("RecursiveLoop")
        return function

    return classmethod(create_function)


def carry_trace(initialise):
    """SQS keeps the trace header of the call that sent a message."""

    def initialise_message(self, *args, **kwargs):
        initialise(self, *args, **kwargs)
        header = flask.has_request_context() and flask.request.headers.get("x-amzn-trace-id")
        if header:
            self.system_attributes = {"AWSTraceHeader": {"StringValue": header}, **self.system_attributes}

    return initialise_message


def announce_resources(create):
    """The harness must know a stack's task definitions and queues by the time that its deploy ends."""

    def create_resources(stack):
        create(stack)
        ask_harness("created", {})

    return create_resources


def ignoring_lists(get_param):
    """moto looks for a request's parameters in its body, and fails on an event that is not an object."""

    def get(self, name, if_none=None):
        try:
            return get_param(self, name, if_none)
        except TypeError:
            return if_none

    return get


def publish_version(cls, name, resource, account_id, region_name, **kwargs):
    """A reference to a version is its ARN, which moto does not give."""
    published = lambda_backends[account_id][region_name].publish_version(resource["Properties"]["FunctionName"])
    version = cls({"Version": published.version})
    version.physical_resource_id = ":".join([*published.function_arn.split(":")[:7], str(published.version)])
    return version


def show_permission(create):
    """A function's permission for a role is a resource policy, which the harness evaluates."""

    def create_permission(cls, name, resource, *args, **kwargs):
        function, principal, action = (resource["Properties"][key] for key in ["FunctionName", "Principal", "Action"])
        if principal.startswith("arn:"):
            statement = {"Effect": "Allow", "Principal": {"AWS": principal}, "Action": action, "Resource": function}
            ask_harness("policy", {"PolicyDocument": {"Statement": [statement]}, "Functions": [function]})
        return create(name, resource, *args, **kwargs)

    return classmethod(create_permission)


def leave_polling_to_harness(create):
    """moto would call the function inside SendMessage, and never for a delayed message."""

    def create_mapping(self, spec):
        mapping = create(self, spec)
        for queue in sqs_backends[self.account_id][self.region_name].queues.values():
            queue.lambda_event_source_mappings.clear()
        return mapping

    return create_mapping


def announce_cluster(create):
    """The registrar asks ECS about a cluster while its stack is still being made."""

    def create_cluster(cls, *args, **kwargs):
        cluster = create(*args, **kwargs)
        ask_harness("cluster", cluster.arn)
        return cluster

    return classmethod(create_cluster)


def keep_roles(create):
    """moto drops a task definition's roles, and the harness records who makes each call."""

    def create_definition(cls, name, resource, *args, **kwargs):
        definition = create(name, resource, *args, **kwargs)
        definition.task_role_arn = resource["Properties"].get("TaskRoleArn")
        definition.execution_role_arn = resource["Properties"].get("ExecutionRoleArn")
        return definition

    return classmethod(create_definition)


def deliver_in_harness(rule, event, *args, **kwargs):
    """moto matches the pattern, and the harness does the rest. moto takes a schedule to match every event."""
    if rule.scheduled_expression or not rule.event_pattern.matches_event(event):
        return
    for target in rule.targets:
        ask_harness("deliver", {"ruleArn": rule.arn, "target": target, "event": event})


def wait_for_reply(create):
    """CloudFormation waits for a custom resource before it makes what depends on it. moto would go straight on."""

    def create_resource(cls, *args, **kwargs):
        resource = create(*args, **kwargs)
        give_up_at = time.monotonic() + 120
        while not resource.is_created() and time.monotonic() < give_up_at:
            time.sleep(0.05)
        return resource

    return classmethod(create_resource)


def show_policy(create):
    """moto enforces no policy, so the harness evaluates them."""

    def create_policy(cls, name, resource, *args, **kwargs):
        ask_harness("policy", resource["Properties"])
        return create(name, resource, *args, **kwargs)

    return classmethod(create_policy)


def with_id_only(resource_type, physical_id, **attributes):
    """moto ignores these resources. Here they get an id, so that references to them resolve, and nothing more."""

    class IdOnly(CloudFormationModel):
        __module__ = "moto.cloudformation"  # moto files each model under the service in its module's name.
        physical_resource_id = physical_id
        cloudformation_type = staticmethod(lambda: resource_type)
        cloudformation_name_type = staticmethod(lambda: "")
        create_from_cloudformation_json = classmethod(lambda cls, *args, **kwargs: cls())
        update_from_cloudformation_json = create_from_cloudformation_json
        delete_from_cloudformation_json = classmethod(lambda cls, *args, **kwargs: None)
        has_cfn_attr = classmethod(lambda cls, attribute: attribute in attributes)
        get_cfn_attribute = staticmethod(lambda attribute: attributes[attribute])

    return IdOnly


LambdaFunction._invoke_lambda = invoke_in_harness
LambdaFunction.invoke = invoke_as_documented
LambdaFunction.create_from_cloudformation_json = keep_loop_setting(LambdaFunction.create_from_cloudformation_json)
Message.__init__ = carry_trace(Message.__init__)
LambdaResponse._get_param = ignoring_lists(LambdaResponse._get_param)
LambdaVersion.create_from_cloudformation_json = classmethod(publish_version)
Permission.create_from_cloudformation_json = show_permission(Permission.create_from_cloudformation_json)
LambdaBackend.create_event_source_mapping = leave_polling_to_harness(LambdaBackend.create_event_source_mapping)
TaskDefinition.create_from_cloudformation_json = keep_roles(TaskDefinition.create_from_cloudformation_json)
Cluster.create_from_cloudformation_json = announce_cluster(Cluster.create_from_cloudformation_json)
CustomModel.create_from_cloudformation_json = wait_for_reply(CustomModel.create_from_cloudformation_json)
# moto would delete a custom resource without a word to its function.
CustomModel.delete = lambda resource, *_: ask_harness("delete", resource.request_id)
Stack.create_resources = announce_resources(Stack.create_resources)
# Creation now waits for each reply itself. This would start making the stack's resources a second time.
Stack.verify_readiness = lambda self: None
EC2Backend.create_subnet_association = associate_visibly
Rule.send_to_targets = deliver_in_harness
# In CloudFormation, a log group's ARN covers its streams.
LogGroup.get_cfn_attribute = lambda group, _name: f"{group.arn}:*"
InlinePolicy.create_from_cloudformation_json = show_policy(InlinePolicy.create_from_cloudformation_json)
ManagedPolicy.create_from_cloudformation_json = show_policy(ManagedPolicy.create_from_cloudformation_json)
ID_ONLY = [
    with_id_only("AWS::ApiGatewayV2::Api", "rehearsal0"),
    with_id_only(
        "AWS::Cognito::UserPool",
        "us-east-1_rehearsal",
        Arn="arn:aws:cognito-idp:us-east-1:123456789012:userpool/us-east-1_rehearsal",
    ),
    with_id_only("AWS::Cognito::UserPoolClient", "rehearsal-client"),
    with_id_only("AWS::Cognito::UserPoolDomain", "rehearsal"),
]
for resource_type in ["AWS::SQS::QueuePolicy", "AWS::SNS::TopicPolicy"]:
    model = with_id_only(resource_type, "rehearsal")
    model.create_from_cloudformation_json = show_policy(model.create_from_cloudformation_json)
    ID_ONLY.append(model)


def exit_with_parent():
    sys.stdin.read()
    os._exit(0)


threading.Thread(target=exit_with_parent, daemon=True).start()
moto.server.main(["-H", "127.0.0.1", "-p", PORT])
